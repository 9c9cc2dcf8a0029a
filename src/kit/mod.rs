//! The texts in `kit/`, embedded in the binary and rendered with the project's config.

mod detect;
mod stamp;
pub mod tasks;

use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

pub use detect::{Commands, commands};
pub use stamp::{Standing, stamped, standing};

use crate::config::Config;
use crate::document::{Heading, Language};
use crate::error::Result;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../kit/", $path)))),*] };
}

type Files = &'static [(&'static str, &'static str)];

/// Only `init` installs these.
const PROJECT: Files = embed![
    "skills/plan/SKILL.md",
    "skills/plan/references/template.md",
    "skills/orchestrate/SKILL.md",
    "skills/task-plan/SKILL.md",
];
/// Only lanes get these.
const LANE: Files = embed!["skills/continue/SKILL.md"];
const BOTH: Files = embed![
    "skills/implement/SKILL.md",
    "skills/grill/SKILL.md",
    "skills/uncle-bob/SKILL.md",
    "skills/security-audit/SKILL.md",
    "skills/spec-review/SKILL.md",
    "skills/which-tests/SKILL.md",
    "skills/architecture-docs/SKILL.md",
];
/// What the others include.
const PARTS: Files = embed!["templates/en.md", "templates/de.md", "templates/review.md"];

pub const DEMO_BOARD: &str = "docs/plans/demo/board.md";
pub const DEMO: [(&str, &str); 4] = [
    ("docs/plans/shop.md", include_str!("../../kit/demo/plan.md")),
    (DEMO_BOARD, include_str!("../../kit/demo/board.md")),
    (crate::config::FILE, include_str!("../../kit/demo/config.yaml")),
    ("work.sh", include_str!("../../kit/demo/work.sh")),
];

pub const LANE_NOTE_REQUEST: &str = "herdlane: this chat is nearly full and will be replaced by a fresh one. Start nothing new. \
    Commit what works, then end your turn. Make your last message a hand-over note: what is done, what is half done and where, \
    what you have learned, and the next step. The fresh chat gets that note and nothing else.";
pub const COORDINATOR_NOTE_REQUEST: &str = "herdlane: this chat is nearly full and will be replaced by a fresh one. Finish what \
    you are handling, then end your turn. Make your last message a hand-over note: what the user has decided, and what they \
    have been asked and not answered. The fresh chat gets that note and the board, and nothing else.";

fn render(template: &str, values: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    for (path, part) in PARTS.iter().filter(|_| template.contains("{% include")) {
        environment.add_template(path, part)?;
    }
    Ok(environment.render_str(template, minijinja::value::Serde(values))?.trim_end().to_string()
        + "\n")
}

/// The `kit.*` values.
fn values(config: &Config) -> Value {
    let plans = &config.plans;
    let camel_case = |key: &str| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_string();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
    };
    let headings = Heading::ALL.iter().map(|&heading| {
        (camel_case(heading.key()), json!(config.headings.word(heading, plans.language)))
    });
    json!({
        "planDirectory": plans.directory,
        "language": plans.language,
        "planLanguage": if plans.language == Language::De { "German" } else { "English" },
        "responseLanguage": config.response_language.as_deref().unwrap_or("the user's language"),
        "baseBranch": config.base.as_deref().unwrap_or("the default branch"),
        "board": {"term": plans.board_term, "pattern": plans.board_pattern, "file": plans.board_file},
        "model": {"implement": config.models.implement, "plan": config.models.plan},
        "heading": headings.collect::<serde_json::Map<_, _>>(),
        "gate": config.gate,
    })
}

fn skill_of(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

/// Where a project keeps its own notes for a skill.
fn supplement(skill: &str) -> String {
    format!(".claude/project/{skill}.md")
}

/// Each skill that lanes get, with the path of the project's notes for it.
pub fn lane_supplements() -> impl Iterator<Item = (&'static str, String)> {
    BOTH.iter().chain(LANE).map(|(path, _)| (skill_of(path), supplement(skill_of(path))))
}

fn render_all(own: Files, config: &Config, in_lane: bool) -> Result<Vec<(&'static str, String)>> {
    let mut values = json!({"kit": values(config), "lane": in_lane});
    let render = |&(path, template): &(&'static str, &str)| {
        let notes = supplement(skill_of(path));
        values["supplement"] =
            format!("First read `{notes}`, if there is one. It is this project's, and outranks what follows.").into();
        Ok((path, render(template, &values)?))
    };
    own.iter().chain(BOTH).map(render).collect()
}

/// The skills that `init` installs: their paths and texts.
pub fn project(config: &Config) -> Result<Vec<(&'static str, String)>> {
    render_all(PROJECT, config, false)
}

/// The same for the skills that every lane gets.
pub fn lane(config: &Config) -> Result<Vec<(&'static str, String)>> {
    render_all(LANE, config, true)
}

pub fn brief(values: &Value) -> Result<String> {
    render(include_str!("../../kit/brief.md"), values)
}

pub fn review(values: &Value) -> Result<String> {
    render(include_str!("../../kit/review.md"), values)
}

/// A first `.herdlane.yaml`.
pub fn config(base: &str, commands: &Commands) -> Result<String> {
    let base = serde_yaml::to_string(base)?;
    let values = json!({"base": base.trim_end(), "setup": commands.setup, "gate": commands.gate});
    render(include_str!("../../kit/config.yaml"), &values)
}
