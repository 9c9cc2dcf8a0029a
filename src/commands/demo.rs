//! A scratch repository with a small plan, a board and a scripted worker.

use std::path::Path;

use crate::error::Result;
use crate::git::Git;
use crate::herdr::{Herdr, Panes};
use crate::kit;
use crate::repo::{Env, Repo};
use crate::sys::files;

pub fn repository(env: &Env, scratch: &Path) -> Result<Repo> {
    let git = Git::at(files::resolve(&scratch.join("herdlane-demo")));
    kit::DEMO.iter().try_for_each(|(path, text)| files::write(&git.folder.join(path), text))?;
    git.run(["init", "--quiet", "--template=", "--initial-branch=main"])?;
    // The user may have no identity yet, or signing and hooks that would ask for something.
    let own = [
        ("user.name", "herdlane demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgsign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("core.autocrlf", "false"),
    ];
    own.iter().try_for_each(|(key, value)| git.run(["config", key, value]).map(drop))?;
    git.run(["add", "--all", "--force"])?;
    git.run(["commit", "--quiet", "--message", "Plan a tiny shop"])?;
    Repo::discover(Env { cwd: git.folder, session: None, worker_of: None, ..env.clone() })
}

/// To group the lanes, herdr opened a workspace for the scratch repository. Its folder is about to go.
pub fn close_workspace(repo: &Repo, herdr: &Herdr) {
    let panes = herdr.panes().unwrap_or_default();
    let opened = panes.iter().filter(|pane| {
        pane.cwd.as_deref() == Some(repo.checkout()) && Some(&pane.id) != repo.env.pane.as_ref()
    });
    for pane in opened.filter(|pane| herdr.foreground(&pane.id).is_ok_and(|front| front.is_shell()))
    {
        let _ = herdr.close_pane(&pane.id);
    }
}
