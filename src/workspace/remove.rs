//! The one place that removes things: only what herdlane made, and only when nothing would be lost.

use std::fs;
use std::path::{Path, PathBuf};

use super::{aside, exclude, hooks, leftovers, placed, ports, private, worktree};
use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::git::{Git, Listed};
use crate::herdr::{Herdr, Pane, Panes};
use crate::history::proof;
use crate::lane::{Chat, ChatKey, Lane, Run, Setback, Watch};
use crate::pane;
use crate::plans::tasks::own_branch;
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, Lock, files, process};
use crate::text;

#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Removal {
    pub lane: String,
    /// Why the lane stays. `None` if it is removed, or would be.
    pub kept: Option<String>,
    pub remarks: Vec<String>,
    /// It stays only because herdr does not answer.
    #[serde(skip)]
    pub postponed: bool,
}

impl Removal {
    pub fn kept(lane: &str, why: impl Into<String>) -> Self {
        Self { lane: lane.into(), kept: Some(why.into()), ..Self::default() }
    }
}

/// Removes a lane whose rows need it no more. `settled`: the caller has found that this run needs no lane.
pub fn lane(
    repo: &Repo,
    name: &str,
    settled: &dyn Fn(&Run) -> bool,
    dry_run: bool,
) -> Result<Removal> {
    let mut removal = Removal { lane: name.into(), ..Removal::default() };
    let Some(job) = Lock::within(&repo.own.job_lock(name), 2000)? else {
        return Ok(Removal::kept(name, "another herdlane is at work on it"));
    };
    job.set_note("being removed")?;
    let store = repo.own.store()?;
    let Some(lane) = store.get::<Lane>(name)? else { return Ok(removal) };
    let watch = own_branch::checked(repo, &store, &lane.board, store.watch(&lane.board)?)?;
    let (repo, runs) = (&repo.under(&watch), store.runs(name)?);
    if let Some(run) = runs.iter().find(|run| run.is_live() && !settled(run)) {
        return Ok(Removal::kept(name, format!("{} is not merged", run.label())));
    }
    let outcome = match dry_run {
        true => pane::lane::closable(&repo.env, &lane, false)
            .and_then(|_| judge(repo, &lane, &runs))
            .map(|Removable { aside, .. }| {
                removal.remarks.extend(
                    (!aside.is_empty()).then(|| format!("would move {} aside", names(&aside))),
                )
            }),
        false => dismantle(repo, &store, &lane, &runs, &mut removal.remarks),
    };
    removal.kept = outcome.err().map(|error| error.to_string());
    if dry_run {
        return Ok(removal);
    }
    match &removal.kept {
        // That is no finding about the lane, so the watcher tries again soon and does not end over it.
        Some(_) if watch.socket.is_some_and(|socket| Herdr::at(socket).is_down()) => {
            removal.postponed = true
        }
        Some(why) => {
            store.update(name, |lane: &mut Lane| {
                lane.kept = Some(Setback { why: why.clone(), at: sys::now() })
            })?;
        }
        None => {
            removal
                .remarks
                .extend(tidy(repo, &store).unwrap_or_else(|error| vec![error.to_string()]));
            let parts = [&["lane removed".to_string()], &removal.remarks[..]].concat();
            store.note_lane(&lane, &parts.join("; "))?
        }
    }
    Ok(removal)
}

/// Ends the lane's worker and what it started, and closes our panes. A draft, or a stranger's program, keeps a pane.
pub fn processes(repo: &Repo, lane: &Lane, busy_too: bool) -> Result<()> {
    let end = || process::end(|| process::marked(&lane.worktree, &repo.marks(lane)));
    if Lock::is_held(&repo.own.worker_lock(&lane.name))? {
        end()?;
        Lock::within(&repo.own.worker_lock(&lane.name), 3000)?;
    }
    for pane in pane::lane::closable(&repo.env, lane, busy_too)? {
        lane.socket.iter().try_for_each(|socket| Herdr::at(socket).close_pane(&pane))?;
    }
    end()
}

/// What may go: the worktree without what is to be moved aside, and the branch at this commit.
struct Removable {
    worktree: Option<Listed>,
    aside: Vec<PathBuf>,
    branch: Option<CommitId>,
}

fn judge(repo: &Repo, lane: &Lane, runs: &[Run]) -> Result<Removable> {
    if !lane.made {
        return Ok(Removable { worktree: None, aside: Vec::new(), branch: None });
    }
    let (refs, all) = (repo.git.refs()?, repo.checkouts()?);
    let base = repo.base(&refs)?;
    // The main worktree is listed first.
    let worktree = all
        .iter()
        .skip(1)
        .find(|listed| listed.path == lane.worktree && listed.path != lane.checkout);
    let mut reasons = match worktree {
        Some(listed) if listed.branch.as_ref() != Some(&lane.branch) => {
            vec![format!("the worktree is not on {}", lane.branch)]
        }
        Some(listed) if listed.locked => vec!["the worktree is locked".into()],
        Some(listed) if listed.prunable && !files::is_there(&listed.path)? => Vec::new(),
        Some(_) => leftovers::of(repo, lane)?,
        None if files::is_there(&lane.worktree)? => {
            vec![format!("{} is no longer the lane's worktree", lane.worktree.display())]
        }
        None => Vec::new(),
    };
    let needs_it = |other: &&Listed| {
        other.path != lane.worktree
            && (other.path.starts_with(&lane.worktree)
                || other.branch.as_ref() == Some(&lane.branch))
    };
    reasons.extend(
        all.iter()
            .find(needs_it)
            .map(|other| format!("the worktree {} depends on it", other.path.display())),
    );
    reasons.extend(
        visitor(repo, lane)?
            .map(|pane| format!("a program in pane {pane}, which is not the lane's, works in it")),
    );
    let branch = refs.branch(&lane.branch).filter(|_| !lane.given_up);
    if lane.branch == base.branch
        || !branch.map_or(Ok(true), |tip| proof::is_on_base(repo, runs, tip, &base.commit))?
    {
        reasons.push(format!(
            "{} has commits whose content is not on {}",
            lane.branch,
            base.name()
        ));
    }
    if reasons.is_empty() {
        let is_there = worktree.is_some_and(|listed| !listed.prunable);
        let aside = if is_there { aside::wanted(repo, lane)? } else { Vec::new() };
        Ok(Removable { worktree: worktree.cloned(), aside, branch: branch.cloned() })
    } else {
        Err(Error::new(reasons.join("; ")))
    }
}

/// Someone else's pane in which an editor or an agent may hold unsaved work of the worktree.
fn visitor(repo: &Repo, lane: &Lane) -> Result<Option<String>> {
    let Some(herdr) = lane.socket.as_ref().map(Herdr::at) else { return Ok(None) };
    let visits = |pane: &Pane| {
        pane.cwd.as_ref().is_some_and(|cwd| files::resolve(cwd).starts_with(&lane.worktree))
            && lane.panes.iter().all(|own| own.id != pane.id)
            && repo.env.pane.as_ref() != Some(&pane.id)
    };
    for pane in herdr.panes()?.into_iter().filter(visits) {
        if !herdr.foreground(&pane.id)?.is_shell() {
            return Ok(Some(pane.id));
        }
    }
    Ok(None)
}

fn dismantle(
    repo: &Repo,
    store: &Store,
    lane: &Lane,
    runs: &[Run],
    remarks: &mut Vec<String>,
) -> Result<()> {
    processes(repo, lane, false)?;
    let removable = judge(repo, lane, runs)?;
    // A review that was killed has left it.
    if files::is_there(&worktree::for_review(lane))? {
        review_worktree(repo, lane)?;
    }
    if !removable.aside.is_empty() {
        let place = aside::put(repo, lane, &removable.aside)?.place();
        remarks.push(format!("moved {} to {place}", names(&removable.aside)));
    }
    if let Some(listed) = removable.worktree {
        if !listed.prunable {
            setup_changes(repo, lane, |_| true)?;
        }
        // git refuses any worktree with submodules; these have been looked into.
        let git = Git::at(&listed.path);
        let force = !(listed.prunable || git.gitlinks()?.is_empty() && git.modules()?.is_empty());
        remove_worktree(repo, &listed.path, force)?;
    }
    if lane.made {
        repo.own.take_turn("worktrees").map(|_turn| prune_parent(&lane.worktree))?;
    }
    hooks::unlink(repo, lane)?;
    docs_branch(repo, store, lane, removable.branch.as_deref())?;
    if let Some(tip) = removable.branch {
        repo.git.delete_branch(&lane.branch, &tip)?;
    }
    if !lane.made && lane.worktree.exists() {
        remarks
            .push(format!("{} stays, because herdlane did not make it", lane.worktree.display()));
    }
    remarks.extend(
        ports::release(repo, &lane.worktree)?
            .map(|port| format!("a program that is not the lane's still listens on port {port}")),
    );
    store.atomically(|| {
        for run in runs.iter().filter(|run| run.is_live()) {
            store.delete::<Run>(&run.key())?;
        }
        store
            .delete::<Chat>(&ChatKey::worker(&lane.name))
            .and_then(|()| store.delete::<Lane>(&lane.name))
    })
}

fn names(paths: &[PathBuf]) -> String {
    text::some(&Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())))
}

/// Takes back those of `setup`'s changes that are still as it left them, and for whose path `goes` holds.
pub(super) fn setup_changes(
    repo: &Repo,
    lane: &Lane,
    goes: impl Fn(&String) -> bool,
) -> Result<()> {
    let git = worktree::of(lane)?;
    let (mut paths, _) = private::split(repo, lane, git.status()?.changes)?;
    paths.retain(|path| goes(path) && !path.ends_with('/'));
    git.discard(&paths)
}

/// Removes what lanes that are gone have left: records, lines in `info/exclude`, and what has lain aside
/// long enough. Returns what a person should hear of.
pub fn tidy(repo: &Repo, store: &Store) -> Result<Vec<String>> {
    let lines =
        repo.own.take_turn("worktrees").and_then(|_turn| placed::forget_removed(repo, store))?;
    let told = || {
        format!(
            "took {} out of info/exclude, where an earlier herdlane had put it",
            text::some(&lines)
        )
    };
    let mut remarks = Vec::from_iter((!lines.is_empty()).then(told));
    let _turn = repo.own.take_turn("aside")?;
    for old in aside::list(repo)?.iter().filter(|aside| aside.days_left == Some(0)) {
        let failure = fs::remove_dir_all(&old.path).err();
        remarks
            .extend(failure.map(|error| format!("cannot delete {}: {error}", old.path.display())));
    }
    Ok(remarks)
}

/// Removes the board's documentation branch once it has landed. `proven`: a commit whose content is on the base.
fn docs_branch(repo: &Repo, store: &Store, lane: &Lane, proven: Option<&str>) -> Result<()> {
    let Some(docs) = store.get::<Watch>(&lane.board)?.and_then(|watch| watch.docs) else {
        return Ok(());
    };
    let (git, refs) = (&repo.git, repo.git.refs()?);
    let base = repo.base(&refs)?;
    let in_use = docs.branch == base.branch
        || repo.checkouts()?.iter().any(|listed| listed.branch.as_ref() == Some(&docs.branch));
    if !in_use
        && refs.branch(&docs.branch) == Some(&docs.commit)
        && (proven.map_or(Ok(false), |tip| git.is_ancestor(&docs.commit, tip))?
            || proof::is_on_base(repo, &[], &docs.commit, &base.commit)?)
    {
        git.delete_branch(&docs.branch, &docs.commit)?;
    }
    Ok(())
}

fn remove_worktree(repo: &Repo, path: &Path, force: bool) -> Result<()> {
    let _turn = repo.own.take_turn("worktrees")?;
    repo.git.remove_worktree(path, force).map(|()| prune_parent(path))?;
    exclude::drop_orphans(repo)
}

/// Fails, rightly, while anything else is in the lanes' folder.
fn prune_parent(worktree: &Path) {
    let _ = worktree.parent().map(fs::remove_dir);
}

/// Takes back a worktree that this very attempt registered and could not fill, and the branch if it made that.
pub(super) fn undo(repo: &Repo, lane: &Lane, new_branch_at: Option<&CommitId>) -> Result<()> {
    remove_worktree(repo, &lane.worktree, true)?;
    new_branch_at.map(|commit| repo.git.delete_branch(&lane.branch, commit)).transpose()?;
    ports::release(repo, &lane.worktree).map(drop)
}

/// Drops git's note of a worktree whose folder is gone. The caller holds the turn for "worktrees".
pub(super) fn forget(repo: &Repo, path: &Path) -> Result<()> {
    repo.git.remove_worktree(path, false)
}

/// Nobody works in a gate's worktree, so it holds only what the gate made. The caller holds the merge lock.
pub fn gate_worktrees(repo: &Repo) -> Result<()> {
    for listed in repo.checkouts()?.iter().filter(|listed| worktree::is_gate(repo, &listed.path)) {
        process::end(|| process::marked(&listed.path, &[(worktree::GATE_MARK, "1".into())]))?;
        remove_worktree(repo, &listed.path, true)?;
    }
    Ok(())
}

/// It holds only a commit's files.
pub fn review_worktree(repo: &Repo, lane: &Lane) -> Result<()> {
    let folder = worktree::for_review(lane);
    if repo.checkouts()?.iter().any(|listed| listed.path == folder) {
        remove_worktree(repo, &folder, true)?;
    }
    Ok(())
}
