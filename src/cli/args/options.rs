//! The options of each command that has several.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::config::Merge;
use crate::handover::check_line;

#[derive(Args, Default)]
pub struct Run {
    /// Default: the newest board
    pub board: Option<PathBuf>,
    /// ask, auto or pr. Default: the config's
    #[arg(long, value_name = "MODE")]
    pub merge: Option<Merge>,
    /// Claude Code's permission mode in the lanes. Default: the config's, else your own
    #[arg(long, value_name = "MODE", value_parser = crate::config::permission_mode)]
    pub permission_mode: Option<String>,
    /// Go on in the background
    #[arg(long, conflicts_with_all = ["once", "dry_run"])]
    pub detach: bool,
    /// Make one pass, and return when its workers are launched
    #[arg(long)]
    pub once: bool,
    /// Only say what would start now, and in which order the rest would run
    #[arg(long)]
    pub dry_run: bool,
    /// With --dry-run: print JSON
    #[arg(long, requires = "dry_run")]
    pub json: bool,
    /// With --dry-run: print the order as a Mermaid diagram
    #[arg(long, requires = "dry_run", conflicts_with = "json")]
    pub mermaid: bool,
    /// Use no herdr: workers are child processes
    #[arg(long)]
    pub headless: bool,
    /// Start lanes from a branch with the plans and board that the base does not have yet
    #[arg(long)]
    pub docs_branch: bool,
    /// This is the process that --detach started.
    #[arg(long, hide = true)]
    pub detached: bool,
}

#[derive(Args)]
#[group(skip)]
pub struct Status {
    /// Default: the newest board
    pub board: Option<PathBuf>,
    /// Only this lane's rows
    #[arg(long)]
    pub lane: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    pub rows: Status,
    /// Give up after this long, with exit code 1
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub rows: Status,
    /// Go on printing; with --json, one event a line
    #[arg(long, short)]
    pub follow: bool,
    /// Only from then on: a span such as 8h, a time such as 22:00, or a date
    #[arg(long, value_name = "WHEN", value_parser = super::since::since)]
    pub since: Option<i64>,
}

#[derive(Args)]
pub struct Handover {
    /// The one line for the fresh chat
    #[arg(long, value_name = "LINE", allow_hyphen_values = true, value_parser = check_line)]
    pub send: String,
    /// Default: HERDR_PANE_ID
    #[arg(long, value_name = "ID")]
    pub pane: Option<String>,
    /// Where each step is written
    #[arg(long, value_name = "PATH", default_value = ".claude/handover/coordinator.log")]
    pub log: PathBuf,
    /// Do not detach; the exit code tells how it ended
    #[arg(long)]
    pub foreground: bool,
    /// This is the process that was detached.
    #[arg(long, hide = true)]
    pub detached: bool,
}

#[derive(Args, Default)]
pub struct Top {
    /// Default: the newest board
    pub board: Option<PathBuf>,
    /// Print what the dashboard knows as JSON, once
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Summary {
    /// Default: the newest board
    pub board: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane check docs/plans/2027-01/board.md --base origin/main")]
pub struct Check {
    /// Plans, boards or folders. Default: all plans and boards
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// What a plan counts as changed from. Default: the base branch
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane plans docs/plans/2027-01-02-shop.md")]
pub struct Plans {
    /// A plan, or a board for its plans. Default: all plans
    pub plan: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane lanes docs/plans/2027-01-02-shop.md --board 2027-01")]
pub struct Lanes {
    pub plan: PathBuf,
    /// Add the rows to this board, which is created if need be: its path, or its folder's name
    #[arg(long)]
    pub board: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane init --merge auto")]
pub struct Init {
    /// Write nothing; exit with 1 unless the kit is current
    #[arg(long, conflicts_with_all = ["merge", "review", "permission_mode"])]
    pub check: bool,
    /// With --check: print JSON
    #[arg(long, requires = "check")]
    pub json: bool,
    /// Record in the config how rows land: ask, auto or pr
    #[arg(long, value_name = "MODE")]
    pub merge: Option<Merge>,
    /// Record in the config the model that reviews each finished row
    #[arg(long, value_name = "MODEL")]
    pub review: Option<String>,
    /// Record in the config Claude Code's permission mode for the lanes, and let the coordinator answer and restart them
    #[arg(long, value_name = "MODE", value_parser = crate::config::permission_mode)]
    pub permission_mode: Option<String>,
}

#[derive(Subcommand)]
pub enum Plugin {
    /// Link the plugin into herdr, and print keys for it
    #[command(after_help = "Example: herdlane plugin install")]
    Install,
    /// Open the dashboard over herdr's panes
    #[command(after_help = "Example: herdlane plugin dashboard")]
    Dashboard,
    /// Go to the next pane that needs a person; if there is none, open the dashboard
    #[command(after_help = "Example: herdlane plugin next")]
    Next,
    #[command(hide = true)]
    Top,
}
