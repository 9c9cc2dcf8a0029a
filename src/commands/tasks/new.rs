//! `tasks new`: an agent writes a plan for a specification.

use std::path::Path;

use serde_json::json;

use crate::agent::Assignment;
use crate::document::Problem;
use crate::document::tasks::{Checklist, Names, Routing, TaskPlan, stub_of};
use crate::error::{Error, Result};
use crate::kit;
use crate::plans::tasks::Tracker;
use crate::plans::tasks::find::{self, inside, listed, problems, settings};
use crate::repo::Repo;
use crate::sys::{Lock, files};
use crate::worker::child::Child;

/// How often a plan goes back to the agent with what the check found.
const CORRECTIONS: usize = 2;

/// Returns the plan, which has passed the check.
pub fn new(
    repo: &Repo,
    spec: &Path,
    stub: Option<&str>,
    model: &str,
    tell: &dyn Fn(&str),
) -> Result<Checklist> {
    let (settings, root) = (settings(repo)?, repo.checkout());
    let places =
        [repo.env.cwd.join(spec), root.join(spec), root.join(settings.specs_dir()).join(spec)];
    // One that cannot be looked at is taken, so that reading it says why.
    let found = places.iter().find(|path| files::is_file(path) != Ok(false)).ok_or_else(|| {
        Error::new(format!("there is no {}, nor in {}", spec.display(), settings.specs_dir()))
            .next("check the path")
    })?;
    let (text, spec) =
        (find::read(found)?.text, repo.relative(found).unwrap_or(found.display().to_string()));
    let stub = stub.map(String::from).or_else(|| stub_of(found.file_stem()?.to_str()?));
    let stub =
        stub.ok_or_else(|| Error::new("the spec's name makes no stub").next("give --stub"))?;
    let path = inside(repo, settings.plan_dir(), format!("PLAN-{stub}.md"))?;
    let busy = || Error::new(format!("{path} is being written")).next("wait for that to end");
    let _lock = Lock::take(&repo.own.path().join("tasks").join(files::name_for(&path)))?
        .ok_or_else(busy)?;
    let names = Names::of(&path);
    let prerequisites = names.prerequisites(&TaskPlan::default());
    let own = [path.clone(), prerequisites.clone(), names.tracker()];
    for file in own {
        if files::is_there(&root.join(&file))? {
            return Err(
                Error::new(format!("{file} exists")).next("move it away, or give another --stub")
            );
        }
    }
    repo.agent().require(&repo.env.path)?;
    files::make_parent(&root.join(&path))?;

    let routing = &Routing { model: Some(model), ..Routing::default() };
    let mut found: Vec<Problem> = Vec::new();
    for _ in 0..=CORRECTIONS {
        tell(&format!(
            "{} {path} on {model}",
            if found.is_empty() { "writing" } else { "correcting" }
        ));
        let prompt = kit::tasks::new_plan(&json!({
            "plan": path, "prerequisites": prerequisites, "stub": stub, "spec": spec, "text": text,
            "problems": found.iter().take(50).map(Problem::to_string).collect::<Vec<_>>(),
        }))?;
        let (assignment, show) = (Assignment::Write(&[&path, &prerequisites]), &|line: &str| {
            tell(&format!("    {line}"))
        });
        let ended = Child { repo, lane: None, assignment, routing, input: &prompt, show }.run()?;
        let said = crate::text::line(ended.answer().map_err(Error::new)?, 500);
        if !files::is_file(&root.join(&path))? {
            let said = ended.ending.and_then(|turn| turn.denials).unwrap_or(said);
            return Err(Error::new(format!("the agent wrote no {path}: {said}")));
        }
        let written = Tracker::in_checkout(repo, &path)?;
        found = problems(repo, &written)?;
        if !found.iter().any(Problem::is_error) {
            found.iter().for_each(|problem| tell(&format!("warning: {problem}")));
            return Ok(written.list);
        }
    }
    Err(listed(&found).next(format!("correct {path} by hand")))
}
