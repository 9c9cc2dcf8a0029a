//! `herdlane init`: the skills, and a config to start from. It may run again at any time.

use std::fs;

use serde::Serialize;

use crate::agent::Agents;
use crate::config::{self, Config, Merge};
use crate::document::{MAX_BYTES, Source};
use crate::error::{Error, Result};
use crate::kit::{self, Standing};
use crate::repo::Repo;
use crate::sys::files;

/// Choices to record in the config.
#[derive(Default)]
pub struct Choices {
    pub merge: Option<Merge>,
    /// The reviewer's model.
    pub review: Option<String>,
    pub permission_mode: Option<String>,
}

#[derive(Serialize)]
pub struct KitFile {
    pub path: String,
    pub standing: Standing,
    #[serde(skip)]
    text: String,
}

impl KitFile {
    /// Whether the file lacks something that the kit has.
    pub fn is_behind(&self) -> bool {
        self.is_replaceable() || self.standing == Standing::EditedOutdated
    }

    fn is_replaceable(&self) -> bool {
        matches!(self.standing, Standing::Missing | Standing::Outdated)
    }
}

/// How each file of the kit stands in the checkout. Nothing is written.
pub fn survey(repo: &Repo) -> Result<Vec<KitFile>> {
    let survey = |(path, text): (&str, String)| {
        let path = format!("{}/{path}", Agents::SKILLS);
        let bytes = files::read(&repo.checkout().join(&path), MAX_BYTES)?;
        let standing =
            kit::standing(bytes.as_deref().map(String::from_utf8_lossy).as_deref(), &text);
        Ok(KitFile { path, standing, text: kit::stamped(&text) })
    };
    kit::project(&repo.config)?.into_iter().map(survey).collect()
}

/// Writes what is missing or outdated. Returns the files as they stood before.
pub fn install(repo: &Repo) -> Result<Vec<KitFile>> {
    let kit = survey(repo)?;
    for file in kit.iter().filter(|file| file.is_replaceable()) {
        files::write(&repo.checkout().join(&file.path), &file.text)?;
    }
    Ok(kit)
}

/// Writes a config if there is none, and records the choices in it. Returns what it did.
pub fn configure(repo: &mut Repo, choices: &Choices) -> Result<Vec<String>> {
    let (mut done, mut wanted) = (Vec::new(), Config::clone(&repo.config));
    let source = match repo.source(config::FILE)? {
        Some(source) => source,
        None => {
            let source = Source::new(config::FILE, proposed(repo)?);
            wanted = Config::parse(&source)?.0;
            let listed = |commands: &[String]| {
                if commands.is_empty() { "none found".into() } else { commands.join("; ") }
            };
            done.push(format!(
                "wrote {}; see that it fits:\n  base:  {}\n  setup: {}\n  gate:  {}",
                config::FILE,
                wanted.base.as_deref().unwrap_or_default(),
                listed(&wanted.setup),
                listed(&wanted.gate)
            ));
            source
        }
    };
    let mut text = source.text.clone();
    if let Some(merge) = choices.merge {
        (wanted.merge, text) =
            (merge, config::with_value(&text, None, "merge", &merge.to_string()));
        done.push(format!("set merge: {merge}"));
    }
    if let Some(model) = &choices.review {
        let model = config::model(model).map_err(Error::new)?;
        text = config::with_value(&text, Some("review"), "model", &model);
        done.push(format!("set review.model: {model}"));
        wanted.review.get_or_insert_default().model = Some(model);
    }
    if let Some(mode) = &choices.permission_mode {
        wanted.agent.permission_mode = Some(mode.clone());
        text = config::with_value(&text, Some("agent"), "permission_mode", mode);
        done.push(format!("set agent.permission_mode: {mode}"));
    }
    if !Config::parse(&Source::new(config::FILE, text.as_str()))
        .is_ok_and(|(read, _)| read == wanted)
    {
        return Err(Error::new(format!("{} has a layout that herdlane cannot edit", config::FILE))
            .next("set the key there by hand"));
    }
    files::write(&repo.checkout().join(config::FILE), source.encode(&text))?;
    repo.reload_config()?;
    Ok(done)
}

/// A skill's own allowances end with its turn, so a coordinator that is woken would stop at a dialog.
/// `steering` adds the commands by which it answers and restarts lanes. Returns what was done.
pub fn allow_commands(repo: &Repo, steering: bool) -> Result<Option<String>> {
    const COMMANDS: [&str; 7] = ["status", "log", "brief", "plans", "check", "send", "restart"];
    const SETTINGS: &str = Agents::SETTINGS;
    let commands = &COMMANDS[..if steering { 7 } else { 5 }];
    let (source, names) = (repo.source(SETTINGS)?.unwrap_or_default(), commands.join(", "));
    match Agents::allowing(&source.text, commands) {
        Some(text) if text == source.text => Ok(None),
        Some(text) => files::write(&repo.checkout().join(SETTINGS), source.encode(&text))
            .map(|()| Some(format!("allowed in {SETTINGS}: herdlane {names}"))),
        None => Ok(Some(format!(
            "kept {SETTINGS}, which is not valid; correct it, and allow herdlane {names}"
        ))),
    }
}

fn proposed(repo: &Repo) -> Result<String> {
    let current =
        || repo.git.run(["branch", "--show-current"]).ok().filter(|name| !name.is_empty());
    let base = repo.git.refs()?.default_branch().map(String::from).or_else(current);
    let read = |name: &str| {
        let bytes = fs::read(repo.checkout().join(name)).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    };
    kit::config(base.as_deref().unwrap_or("main"), &kit::commands(read))
}
