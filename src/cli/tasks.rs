//! `tasks`. Reading a file opens no repository.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{open, open_as_operator, out};
use crate::config::Merge;
use crate::document::tasks::{InjectionMode, Names, Prerequisites, Report, TaskPlan, is_stub};
use crate::error::Result;
use crate::lane::{MINUTE, Watch};
use crate::ops::Env;
use crate::ops::tasks::{self, Options, Tracker};
use crate::view;

#[derive(Subcommand)]
pub enum Tasks {
    /// Show a task plan's stages, tasks and problems
    #[command(after_help = "Example: herdlane tasks show .rafa/plans/PLAN-loans.md")]
    Show(File),
    /// Read the report at the end of an agent's output
    #[command(after_help = "Example: herdlane tasks report output.md --json")]
    Report(File),
    /// List a prerequisites file, and run none of it
    #[command(
        after_help = "Example: herdlane tasks prerequisites .rafa/plans/PREREQUISITES-loans.md"
    )]
    Prerequisites(File),
    /// Run a plan's open tasks in this checkout, then wrap it up
    #[command(after_help = "Example: herdlane tasks run loans --permission-mode acceptEdits")]
    Run(Run),
    /// List the findings and out-of-scope bugs that a plan's tasks reported
    #[command(after_help = "Example: herdlane tasks findings loans")]
    Findings {
        /// A path or a stub. Default: PLAN.md
        plan: Option<PathBuf>,
        /// Print JSON, with every report
        #[arg(long)]
        json: bool,
    },
    /// Have an agent write a task plan for a specification
    #[command(after_help = "Example: herdlane tasks new --spec docs/loans.md")]
    New {
        /// Looked for here, at the root, then in specs.dir
        #[arg(long, value_name = "FILE")]
        spec: PathBuf,
        /// Default: the spec's file name
        #[arg(long, value_name = "NAME", value_parser = stub)]
        stub: Option<String>,
        /// Default: the config's models.plan
        #[arg(long, value_parser = model)]
        model: Option<String>,
    },
}

#[derive(Args)]
pub struct File {
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Run {
    /// A path or a stub. Default: PLAN.md in plan.dir, else at the root
    plan: Option<PathBuf>,
    /// How much of the plan a task sees: full, stage or task. Default: plan.inject, else stage
    #[arg(long, value_name = "MODE")]
    inject: Option<InjectionMode>,
    /// For tasks that name no model and no agent. Default: Claude Code's
    #[arg(long, value_parser = model)]
    model: Option<String>,
    /// ask, auto or pr. Default: the config's
    #[arg(long, value_name = "MODE")]
    merge: Option<Merge>,
    /// Claude Code's permission mode. Default: the config's, else your own
    #[arg(long, value_name = "MODE", value_parser = crate::config::permission_mode)]
    permission_mode: Option<String>,
    /// On the base, commit to it. Default: switch to a new branch feat/<stub>
    #[arg(long)]
    any_branch: bool,
    /// How long to wait for a pull request's checks after each push; 0 does not wait
    #[arg(long, value_name = "MINUTES", default_value_t = 20)]
    ci_timeout: u32,
    /// How often to repair a pull request
    #[arg(long, value_name = "COUNT", default_value_t = 2)]
    ci_attempts: u32,
}

fn stub(text: &str) -> Result<String, &'static str> {
    is_stub(text).then(|| text.into()).ok_or("write one word of letters, digits, `-`, `_` and `.`")
}

fn model(text: &str) -> Result<String, String> {
    crate::document::read_model(text)?.ok_or_else(|| "name a model".into())
}

fn print(json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    out::either(json, value, || crate::text::plain(&text()))
}

pub fn tasks(command: Tasks, env: Env) -> Result<()> {
    let tell = &|line: &str| out::line(line);
    match command {
        Tasks::Show(args) => {
            let by_stub = || {
                let repo = open(env).ok()?;
                Some(repo.checkout().join(tasks::find(&repo, Some(&args.file)).ok()?))
                    .filter(|path| path.exists())
            };
            let file = if args.file.exists() { None } else { by_stub() };
            let source = tasks::read(file.as_ref().unwrap_or(&args.file))?;
            let (plan, names) = (TaskPlan::read(&source)?, Names::of(&source.file));
            print(args.json, &plan, || {
                let path = names.tracker();
                let tracker = (path != source.file).then(|| tasks::read(Path::new(&path)).ok());
                let tracker = tracker.flatten().and_then(|source| TaskPlan::read(&source).ok());
                view::tasks::plan(&plan, &names.stub(&plan), Some(&*path).zip(tracker.as_ref()))
            })
        }
        Tasks::Report(args) => {
            let report = Report::read(&tasks::read(&args.file)?);
            print(args.json, &report, || view::tasks::report(&report))
        }
        Tasks::Prerequisites(args) => {
            let read = Prerequisites::read(&tasks::read(&args.file)?);
            print(args.json, &read, || view::tasks::prerequisites(&read))
        }
        Tasks::Findings { plan, json } => {
            let repo = open(env)?;
            let stub = Tracker::read(&repo, &tasks::find(&repo, plan.as_deref())?)?.stub;
            let reports = tasks::reports(&repo.reading_store()?, &stub)?;
            let notes = tasks::notes(&reports);
            let mut all = json!(notes);
            let task = |key: &str| key.split_once(':').map(|(_, text)| text.to_owned());
            all["reports"] =
                reports.iter().map(|it| json!({"task": task(&it.0), "report": it.1})).collect();
            print(json, &all, || view::tasks::notes(&notes))
        }
        Tasks::Run(args) => {
            let given = Watch {
                merge: args.merge,
                permission_mode: args.permission_mode,
                ..Watch::default()
            };
            let repo = open_as_operator(env, "run a task plan")?.under(&given);
            let Run { inject, model, ci_attempts, .. } = args;
            let options = Options {
                inject,
                model,
                ci_attempts,
                ci_timeout: i64::from(args.ci_timeout) * MINUTE,
            };
            tasks::run(
                &repo,
                &tasks::find(&repo, args.plan.as_deref())?,
                args.any_branch,
                options,
                tell,
            )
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
