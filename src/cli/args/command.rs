//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::options::*;
use super::tasks::Tasks;

/// Runs a Markdown board of coding-agent lanes in herdr, from worktree to merge
#[derive(Parser)]
#[command(
    version,
    after_help = "BOARD defaults to the newest board. To see it all work: herdlane demo"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Watch a board: start its rows, supervise them and merge them
    #[command(
        after_help = "Example: herdlane run docs/plans/2027-01/board.md --merge auto --detach"
    )]
    Run(Run),
    /// Show every row's state, and why
    #[command(after_help = "Example: herdlane status --lane api --json")]
    Status {
        #[command(flatten)]
        rows: Status,
        /// Every board of the repository
        #[arg(long, conflicts_with_all = ["board", "lane"])]
        all: bool,
        /// Read every worktree now, even where the watcher has just done so
        #[arg(long)]
        fresh: bool,
    },
    /// Show the live dashboard, with what needs you first
    #[command(after_help = "Example: herdlane top")]
    Top(Top),
    /// Show what landed, what needs you, what was put off and what it cost
    #[command(after_help = "Example: herdlane summary --json")]
    Summary(Summary),
    /// Block until a row needs a person, or every row is merged
    #[command(after_help = "Example: herdlane wait --timeout 3600")]
    Wait(Wait),
    /// Show a board's history
    #[command(after_help = "Example: herdlane log --follow --lane api")]
    Log(Log),
    /// Show a lane's row, port, rules, hand-over note and open feedback
    #[command(after_help = "Example: herdlane brief")]
    Brief {
        /// Default: the lane whose worktree this is
        #[arg(long)]
        lane: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// As a lane's worker, put a question to a person. The row waits for the reply
    #[command(after_help = "Example: herdlane ask \"The API key is missing. Where is it?\"")]
    Ask {
        #[arg(required = true, allow_hyphen_values = true, value_parser = not_blank)]
        text: Vec<String>,
    },
    /// Give a lane's worker a message. Nothing is typed into a dialog or a draft
    #[command(after_help = "Example: herdlane send api \"Use the existing client\"")]
    Send {
        lane: String,
        #[arg(required = true, allow_hyphen_values = true, value_parser = not_blank)]
        text: Vec<String>,
    },
    /// Give an approval that rows wait for
    #[command(after_help = "Example: herdlane approve \"User: mockups\"")]
    Approve {
        #[arg(required = true)]
        name: Vec<String>,
        /// Default: the newest board
        #[arg(long)]
        board: Option<PathBuf>,
        /// The plan, where several ask for an approval of this name
        #[arg(long)]
        plan: Option<PathBuf>,
    },
    /// Show what merging a lane would land, under its report, findings, review and gate
    #[command(after_help = "Example: herdlane diff api | less")]
    Diff {
        lane: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Land a lane's finished rows on the base
    #[command(after_help = "Example: herdlane merge api")]
    Merge {
        lane: String,
        /// Also a row that is held
        #[arg(long)]
        accept: bool,
    },
    /// Send a lane's finished rows back, or have a reverted one done again
    #[command(after_help = "Example: herdlane reject api \"Refunds must be idempotent\"")]
    Reject {
        lane: String,
        #[arg(required = true, allow_hyphen_values = true, value_parser = not_blank)]
        text: Vec<String>,
    },
    /// End a lane's worker, or the watcher and every worker. Worktrees and chats stay
    #[command(after_help = "Example: herdlane stop api")]
    Stop {
        lane: Option<String>,
        /// Default: the newest board
        #[arg(long, conflicts_with = "lane")]
        board: Option<PathBuf>,
    },
    /// Start a lane's worker again, in its own chat, or have a held row judged again
    #[command(after_help = "Example: herdlane restart api")]
    Restart { lane: String },
    /// Remove the lanes whose work is on the base, and say why others stay
    #[command(after_help = "Example: herdlane clean --dry-run")]
    Clean {
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Read, run and write task plans: one fresh agent run and one commit per task
    #[command(subcommand, after_help = "Example: herdlane tasks run .rafa/plans/PLAN-loans.md")]
    Tasks(Tasks),
    /// Once the turn in a pane is over, clear its chat and send one line
    #[command(
        after_help = "Example: herdlane handover --send \"/orchestrate docs/plans/2027-01/board.md\""
    )]
    Handover(Handover),
    /// Find what is wrong with plans, boards and the config
    Check(Check),
    /// Show each phase's boxes and lane, and which phases may start
    Plans(Plans),
    /// Propose a board's rows for a plan
    Lanes(Lanes),
    /// Write the skills and a config into this repository
    Init(Init),
    /// Run a small board in a scratch repository, with a scripted worker and no tokens
    #[command(after_help = "Example: herdlane demo")]
    Demo {
        /// Open no panes, even inside herdr
        #[arg(long)]
        headless: bool,
    },
    /// Check the programs, their settings and this repository, and name each fix. Changes nothing
    #[command(after_help = "Example: herdlane doctor")]
    Doctor {
        /// Also run `setup` and `gate` once on the base, in a worktree that is then removed
        #[arg(long)]
        gate: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Put the dashboard, and a jump to the next lane that needs you, on herdr's keys
    #[command(subcommand, after_help = "Example: herdlane plugin install")]
    Plugin(Plugin),
    /// Print a shell's completion script
    #[command(
        after_help = "Example: herdlane completions fish > ~/.config/fish/completions/herdlane.fish"
    )]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Hook {
        #[arg(long)]
        common: Option<PathBuf>,
        #[arg(long)]
        at_tokens: Option<u64>,
    },
    #[command(hide = true)]
    Work { lane: String, prompt: i64 },
    #[command(hide = true)]
    Sweep { folder: PathBuf, runner: u32 },
    #[command(hide = true)]
    Unwatched { checkout: PathBuf, board: String },
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the message is empty") } else { Ok(text.into()) }
}
