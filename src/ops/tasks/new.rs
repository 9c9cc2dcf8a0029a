//! `tasks new`: an agent writes a plan for a specification.

use std::path::Path;

use serde_json::json;

use super::agent::Agent;
use super::{Tell, Tracker, inside, listed, occupy, problems, settings};
use crate::claude::print;
use crate::document::Problem;
use crate::document::tasks::{Checklist, Names, Routing, TaskPlan, stub_of};
use crate::error::{Error, Result};
use crate::kit;
use crate::ops::{Repo, child};
use crate::sys::files;

/// How often a plan goes back to the agent with what the check found.
const CORRECTIONS: usize = 2;

/// Returns the plan, which has passed the check.
pub fn new(
    repo: &Repo,
    spec: &Path,
    stub: Option<&str>,
    model: &str,
    tell: Tell,
) -> Result<Checklist> {
    let (settings, root) = (settings(repo)?, repo.checkout());
    let places =
        [repo.env.cwd.join(spec), root.join(spec), root.join(settings.specs_dir()).join(spec)];
    let found = places.iter().find(|path| path.is_file()).ok_or_else(|| {
        Error::new(format!("there is no {}, nor in {}", spec.display(), settings.specs_dir()))
            .next("check the path")
    })?;
    let (text, spec) =
        (super::read(found)?.text, repo.relative(found).unwrap_or(found.display().to_string()));
    let stub = stub.map(String::from).or_else(|| stub_of(found.file_stem()?.to_str()?));
    let stub =
        stub.ok_or_else(|| Error::new("the spec's name makes no stub").next("give --stub"))?;
    let path = inside(repo, settings.plan_dir(), format!("PLAN-{stub}.md"))?;
    let (home, _lock) = occupy(repo, &path, format!("{path} is being written"))?;
    let names = Names::of(&path);
    let prerequisites = names.prerequisites(&TaskPlan::default());
    let own = [path.clone(), prerequisites.clone(), names.tracker()];
    if let Some(taken) = own.iter().find(|path| root.join(path).symlink_metadata().is_ok()) {
        return Err(
            Error::new(format!("{taken} exists")).next("move it away, or give another --stub")
        );
    }
    child::require_agent(repo)?;
    files::make_parent(&root.join(&path))?;

    let (store, log) = (&repo.store()?, &home.join("agent.log"));
    let agent = Agent { repo, store, row: None, log, tell };
    let routing = Routing { model: Some(model), ..Routing::default() };
    let flags =
        [&print::may_write(&[&path, &prerequisites]), &print::NO_COMMITS.map(String::from)[..]]
            .concat();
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
        let answer = agent.ask(&prompt, &routing, &flags)?;
        let said = answer.text.map_err(Error::new)?;
        if !root.join(&path).exists() {
            let said = answer.denials.unwrap_or(crate::text::line(&said, 500));
            return Err(Error::new(format!("the agent wrote no {path}: {said}")));
        }
        let written = Tracker::read(repo, &path)?;
        found = problems(repo, &written);
        if !found.iter().any(Problem::is_error) {
            found.iter().for_each(|problem| tell(&format!("warning: {problem}")));
            return Ok(written.list);
        }
    }
    Err(listed(&found).next(format!("correct {path} by hand")))
}
