//! `tasks`. Reading a file opens no repository.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::args::{Tasks, TasksRun};
use super::open::{open, open_as_operator};
use super::out;
use crate::commands::tasks::{self, Options};
use crate::document::tasks::{Names, Prerequisites, Report, TaskPlan};
use crate::error::Result;
use crate::lane::MINUTE;
use crate::plans::tasks::{Tracker, find, reports};
use crate::repo::Env;
use crate::view;

fn print(json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    out::either(json, value, || crate::text::plain(&text()))
}

pub fn tasks(command: Tasks, env: Env) -> Result<()> {
    let tell = &|line: &str| out::line(line);
    match command {
        Tasks::Show(args) => {
            let by_stub = || {
                let repo = open(env).ok()?;
                Some(repo.checkout().join(find::plan(&repo, Some(&args.file)).ok()?))
                    .filter(|path| path.exists())
            };
            let file = if args.file.exists() { None } else { by_stub() };
            let source = find::read(file.as_ref().unwrap_or(&args.file))?;
            let (plan, names) = (TaskPlan::read(&source)?, Names::of(&source.file));
            print(args.json, &plan, || {
                let path = names.tracker();
                let tracker = (path != source.file).then(|| find::read(Path::new(&path)).ok());
                let tracker = tracker.flatten().and_then(|source| TaskPlan::read(&source).ok());
                view::tasks::plan(&plan, &names.stub(&plan), Some(&*path).zip(tracker.as_ref()))
            })
        }
        Tasks::Report(args) => {
            let report = Report::read(&find::read(&args.file)?);
            print(args.json, &report, || view::tasks::report(&report))
        }
        Tasks::Prerequisites(args) => {
            let read = Prerequisites::read(&find::read(&args.file)?);
            print(args.json, &read, || view::tasks::prerequisites(&read))
        }
        Tasks::Findings { plan, json } => {
            let repo = open(env)?;
            let stub = Tracker::read(&repo, &find::plan(&repo, plan.as_deref())?)?.stub;
            let reports = reports::of(&repo.own.reading_store()?, &stub)?;
            let notes = reports::notes(&reports);
            let mut all = json!(notes);
            let task = |key: &str| key.split_once(':').map(|(_, text)| text.to_owned());
            all["reports"] =
                reports.iter().map(|it| json!({"task": task(&it.0), "report": it.1})).collect();
            print(json, &all, || view::tasks::notes(&notes))
        }
        Tasks::Run(args) => {
            let repo = open_as_operator(env, "run a task plan")?;
            let TasksRun {
                plan,
                inject,
                model,
                merge,
                permission_mode,
                any_branch,
                ci_timeout,
                ci_attempts,
            } = args;
            let ci_timeout = ci_timeout.map(|minutes| i64::from(minutes) * MINUTE);
            let options = Options {
                merge,
                permission_mode,
                inject,
                model,
                any_branch,
                ci_timeout,
                ci_attempts,
            };
            tasks::run(&repo, &find::plan(&repo, plan.as_deref())?, &options, tell)
        }
        Tasks::Drop { plan } => {
            let repo = open_as_operator(env, "give up a run")?;
            tasks::give_up(&repo, &find::plan(&repo, plan.as_deref())?)?.iter().for_each(out::line);
            Ok(())
        }
        Tasks::New { spec, stub, model } => {
            let repo = open_as_operator(env, "write a task plan")?;
            let model = model.as_ref().unwrap_or(&repo.config.models.plan);
            let list = tasks::new(&repo, &spec, stub.as_deref(), model, tell)?;
            let (path, count) =
                (&list.source.file, crate::text::count(list.plan.progress().1, "task"));
            out::line(format_args!(
                "{path} has {count}; read it, then `herdlane tasks run {path}`"
            ));
            Ok(())
        }
    }
}
