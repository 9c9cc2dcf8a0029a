//! `doctor --gate`: `setup` and `gate`, once, on the base.

use crate::config;
use crate::diagnosis::{Diagnoses, Level};
use crate::error::{Error, Result};
use crate::landing::gate;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::{self, Lock};
use crate::text;
use crate::workspace::shell::Shell;

/// No lane can have this name.
const NAME: &str = "_doctor";

pub fn examine(diagnoses: &mut Diagnoses, repo: &Repo) {
    if let Err(error) = try_base(diagnoses, repo) {
        diagnoses.add("gate", Level::Error, Err(error.or_next("correct that, and try again")));
    }
}

fn try_base(diagnoses: &mut Diagnoses, repo: &Repo) -> Result<()> {
    let base = repo.current_base()?;
    let busy = || Error::new("a merge is under way").next("try again when it has ended");
    let lock = Lock::take(&repo.own.merge_lock())?.ok_or_else(busy)?;
    lock.set_note("")?;
    let lane = Lane { name: NAME.into(), checkout: repo.checkout().into(), ..Lane::default() };
    gate::in_worktree(repo, &lane, &base.commit, gate::LOG, |git, shell| {
        if !try_each(diagnoses, shell, "setup", &repo.config.setup, base.name())? {
            let skipped =
                Error::new("not tried, since `setup` failed").next("correct `setup` first");
            diagnoses.add("gate", Level::Warning, Err(skipped));
            return Ok(());
        }
        if let changes @ [_, ..] = &git.status()?.changes[..] {
            let changed =
                Error::new(format!("changes {}, which a worker may commit", text::some(changes)))
                    .next("ignore those files, or use a command that leaves them alone");
            diagnoses.add("setup", Level::Warning, Err(changed));
        }
        if repo.config.gate.is_empty() {
            let none = Error::new("there is none, so every merge passes")
                .next(format!("set `gate` in {}", config::FILE));
            diagnoses.add("gate", Level::Warning, Err(none));
        }
        try_each(diagnoses, shell, "gate", &repo.config.gate, base.name()).map(drop)
    })
}

/// Stops at the first command that fails. True if none did.
fn try_each(
    diagnoses: &mut Diagnoses,
    shell: &mut Shell,
    check: &'static str,
    commands: &[String],
    base: &str,
) -> Result<bool> {
    for command in commands {
        let began = sys::now();
        if let Some(failure) = shell.run(command)? {
            let fix = format!(
                "correct {base} or `{check}` in {}; name the untracked files that it needs in .worktreeinclude",
                config::FILE
            );
            diagnoses.add(check, Level::Error, Err(Error::new(failure).next(fix)));
            return Ok(false);
        }
        let took = text::span(sys::now() - began);
        diagnoses.add(check, Level::Ok, Ok(format!("`{command}` passes on {base} in {took}")));
    }
    Ok(true)
}
