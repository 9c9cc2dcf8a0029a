//! The subcommands of `tasks`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::config::Merge;
use crate::document::tasks::{InjectionMode, is_stub};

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
    /// Run a plan's open tasks in a lane of their own, and bring the result to your branch
    #[command(after_help = "Example: herdlane tasks run loans --permission-mode acceptEdits")]
    Run(TasksRun),
    /// Give up a plan's run; its commits stay on the lane's branch
    #[command(after_help = "Example: herdlane tasks drop loans")]
    Drop {
        /// A path or a stub. Default: PLAN.md
        plan: Option<PathBuf>,
    },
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
    pub file: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct TasksRun {
    /// A path or a stub. Default: PLAN.md in plan.dir, else at the root
    pub plan: Option<PathBuf>,
    /// How much of the plan a task sees: full, stage or task. Default: plan.inject, else stage
    #[arg(long, value_name = "MODE")]
    pub inject: Option<InjectionMode>,
    /// For tasks that name no model and no agent. Default: Claude Code's
    #[arg(long, value_parser = model)]
    pub model: Option<String>,
    /// ask, auto or pr. Default: the config's
    #[arg(long, value_name = "MODE")]
    pub merge: Option<Merge>,
    /// Claude Code's permission mode. Default: the config's, else your own
    #[arg(long, value_name = "MODE", value_parser = crate::config::permission_mode)]
    pub permission_mode: Option<String>,
    /// On the base, land there whatever the merge mode
    #[arg(long)]
    pub any_branch: bool,
    /// How long to wait for a pull request's checks after each push; 0 does not wait. Default: 20
    #[arg(long, value_name = "MINUTES")]
    pub ci_timeout: Option<u32>,
    /// How often to repair a pull request. Default: 2
    #[arg(long, value_name = "COUNT")]
    pub ci_attempts: Option<u32>,
}

fn stub(text: &str) -> Result<String, &'static str> {
    is_stub(text).then(|| text.into()).ok_or("write one word of letters, digits, `-`, `_` and `.`")
}

fn model(text: &str) -> Result<String, String> {
    crate::document::read_model(text)?.ok_or_else(|| "name a model".into())
}
