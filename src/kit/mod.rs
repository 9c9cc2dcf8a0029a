//! The texts in `kit/`, embedded in the binary and rendered with the project's config.

use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use crate::config::Config;
use crate::error::Result;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../kit/", $path)))),*] };
}

/// What `init` puts under `.claude/`.
const PROJECT: &[(&str, &str)] = embed!["skills/orchestrate/SKILL.md", "skills/implement/SKILL.md"];
/// What every lane gets as a plugin.
const LANE: &[(&str, &str)] = embed!["skills/implement/SKILL.md", "skills/continue/SKILL.md"];

pub const DEMO_BOARD: &str = "docs/plans/demo/board.md";
pub const DEMO: [(&str, &str); 4] = [
    ("docs/plans/shop.md", include_str!("../../kit/demo/plan.md")),
    (DEMO_BOARD, include_str!("../../kit/demo/board.md")),
    (crate::config::FILE, include_str!("../../kit/demo/config.yaml")),
    ("work.sh", include_str!("../../kit/demo/work.sh")),
];

/// Goes before the brief on the stdin of `claude -p`.
pub const HEADLESS_PROMPT: &str =
    "/herdlane:implement this lane. Nobody can answer questions. The brief:";
pub const LANE_NOTE_REQUEST: &str = "herdlane: this chat is nearly full and will be replaced by a fresh one. Start nothing new. \
    Commit what works, then end your turn. Make your last message a hand-over note: what is done, what is half done and where, \
    what you have learned, and the next step. The fresh chat gets that note and nothing else.";
pub const COORDINATOR_NOTE_REQUEST: &str = "herdlane: this chat is nearly full and will be replaced by a fresh one. Finish what \
    you are handling, then end your turn. Make your last message a hand-over note: what the user has decided, and what they \
    have been asked and not answered. The fresh chat gets that note and the board, and nothing else.";

fn render(template: &str, values: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    Ok(environment.render_str(template, minijinja::value::Serde(values))?.trim_end().to_string()
        + "\n")
}

fn render_all(
    files: &[(&'static str, &str)],
    config: &Config,
) -> Result<Vec<(&'static str, String)>> {
    let values = json!({"kit": {"planDirectory": config.plans.directory, "board": {"term": config.plans.board_term}}});
    files.iter().map(|&(path, template)| Ok((path, render(template, &values)?))).collect()
}

/// Paths below `.claude/`, with their texts.
pub fn project(config: &Config) -> Result<Vec<(&'static str, String)>> {
    render_all(PROJECT, config)
}

/// Paths below the plugin's folder, with their texts.
pub fn plugin(config: &Config) -> Result<Vec<(&'static str, String)>> {
    let manifest = json!({"name": "herdlane", "version": env!("CARGO_PKG_VERSION"), "description": "Skills for herdlane's lanes"});
    Ok([render_all(LANE, config)?, vec![(".claude-plugin/plugin.json", manifest.to_string())]]
        .concat())
}

pub fn brief(values: &Value) -> Result<String> {
    render(include_str!("../../kit/brief.md"), values)
}
