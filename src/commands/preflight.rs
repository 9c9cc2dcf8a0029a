//! What `run` checks before it makes anything.

use std::collections::BTreeSet;

use super::terms;
use crate::config::Merge;
use crate::error::{Error, Result};
use crate::herdr::Herdr;
use crate::landing::{land, pull_request};
use crate::lane::{Coordinator, Reason, Run, State, Watch};
use crate::observe::{Depth, Observer};
use crate::plans::docs_branch;
use crate::repo::{DISPLACED, Env, Repo};
use crate::schedule::{self, Snapshot};
use crate::store::Store;
use crate::sys::process;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub merge: Option<Merge>,
    pub permission_mode: Option<String>,
    pub headless: bool,
    pub docs_branch: bool,
}

impl Options {
    /// The board's record as these options leave it, and what to tell of its terms.
    fn watch(&self, repo: &Repo, store: &Store, board: &str) -> Result<(Watch, Vec<String>)> {
        let mut watch = store.watch(board)?;
        let is_live = |run: &Run| run.board == board && run.is_live();
        if watch.is_over || (watch.terms.is_none() && !store.all()?.iter().any(is_live)) {
            (watch.terms, watch.merge, watch.permission_mode) = (None, None, None);
        }
        let old = watch.terms.clone();
        let mut notes = Vec::from_iter(terms::take_over(repo, store, board, &mut watch)?);
        // An option holds until a person gives another, or changes its key in the config.
        if let Some((old, new)) = old.zip(watch.terms.as_ref()) {
            watch.merge.take_if(|_| old.merge != new.merge);
            watch
                .permission_mode
                .take_if(|_| old.agent.permission_mode != new.agent.permission_mode);
        }
        let merge = watch.merge.filter(|_| self.merge.is_none()).map(|it| format!("--merge {it}"));
        let mode = watch.permission_mode.iter().filter(|_| self.permission_mode.is_none());
        let kept = merge.into_iter().chain(mode.map(|mode| format!("--permission-mode {mode}")));
        notes.extend(
            kept.map(|option| format!("the board keeps {option}, with which it was started")),
        );
        watch.merge = self.merge.or(watch.merge);
        watch.permission_mode = self.permission_mode.clone().or(watch.permission_mode);
        watch.socket = (!self.headless).then(|| repo.env.socket.clone());
        watch.coordinator = coordinator(repo).filter(|_| !self.headless).or(watch.coordinator);
        Ok((Watch { is_over: false, ..watch }, notes))
    }
}

fn coordinator(repo: &Repo) -> Option<Coordinator> {
    Some(Coordinator { pane: repo.env.pane.clone()?, session: repo.env.session.clone()? })
}

/// The board as a watcher with these options would see it. No file, branch or record is written.
pub fn preview(repo: &Repo, board: &str, options: &Options) -> Result<Snapshot> {
    let store = repo.own.reading_store()?;
    let (mut watch, _) = options.watch(repo, &store, board)?;
    if options.docs_branch {
        let without = preview(repo, board, &Options { docs_branch: false, ..options.clone() })?;
        watch.docs = docs_branch::commit(repo, &without, true)?;
    }
    Observer::new(repo.clone(), board.into()).observe_under(
        &store,
        Some(watch),
        Depth::Decide,
        &BTreeSet::new(),
    )
}

/// Refuses what cannot run, records the options, and returns warnings.
pub fn prepare(repo: &Repo, board: &str, options: &Options) -> Result<Vec<String>> {
    repo.git.require_version()?;
    if repo.own.reading_store()?.watch(board)?.tasks.is_some() {
        let again = format!("herdlane tasks run {}", crate::text::quoted(board));
        return Err(Error::new(format!("{board} is a task plan, and no board")).next(again));
    }
    let chosen = repo.under(&options.watch(repo, &repo.own.reading_store()?, board)?.0);
    let offline =
        if chosen.config.merge == Merge::Pr { pull_request::greet(&chosen)? } else { None };
    let snapshot = preview(repo, board, &Options { docs_branch: false, ..options.clone() })?;
    if let Some(problem) = snapshot
        .board
        .problems
        .iter()
        .find(|problem| problem.is_error())
        .filter(|_| snapshot.board.rows.is_empty())
    {
        return Err(problem.clone().into());
    }
    if snapshot.board.rows.is_empty() {
        return Err(Error::new(format!("{board} has no rows")).next("add one to its Lanes table"));
    }
    let decision = schedule::decide(&snapshot);
    let open = || decision.outcomes.iter().filter(|outcome| outcome.state != State::Merged);
    let unreadable: Vec<_> = open()
        .filter_map(|outcome| {
            if let Some(Reason::Unreadable(problem)) = &outcome.reason {
                Some(problem)
            } else {
                None
            }
        })
        .collect();
    if let Some(problem) =
        unreadable.first().filter(|_| unreadable.len() == open().count() && !options.docs_branch)
    {
        return Err((*problem).clone().into());
    }
    if !decision.all_merged() {
        require_programs(&chosen, options)?;
    }
    let docs = if options.docs_branch {
        docs_branch::commit(repo, &snapshot, false)?
    } else {
        snapshot.watch.docs.clone()
    };
    let mut warnings = warnings(repo, &snapshot, options)?;
    warnings.extend(offline);
    warnings.extend(docs.iter().filter(|_| docs != snapshot.watch.docs).map(|docs| {
        format!("lanes start from {}, which adds {}", docs.branch, crate::text::some(&docs.files))
    }));
    let store = repo.own.store()?;
    land::end_pauses(&store, board)?;
    if !snapshot.board.has_problem(DISPLACED) {
        repo.keep(&store, board, board, &snapshot.board.source.text)?;
    }
    store.atomically(|| {
        let watch =
            Watch { docs, contact: Default::default(), ..options.watch(repo, &store, board)?.0 };
        terms::record(repo, &store, board, &watch)?;
        store.put(board, &watch)
    })?;
    Ok(warnings)
}

/// Tells a running watcher of a new coordinator, and of the options that were given.
pub fn rejoin(repo: &Repo, store: &Store, board: &str, options: &Options) -> Result<Vec<String>> {
    let watch: Watch = store.watch(board)?;
    let kept = Options { headless: watch.socket.is_none(), ..options.clone() };
    let repo = Repo {
        env: Env { socket: watch.socket.unwrap_or_default(), ..repo.env.clone() },
        ..repo.clone()
    };
    prepare(&repo, board, &kept).inspect(|_| repo.own.wake_watchers())
}

/// Returns herdr's version.
pub(super) fn require_herdr(env: &Env) -> Result<String> {
    Herdr::at(&env.socket).require_version().map_err(|error| {
        let first = match process::find("herdr", &env.path) {
            Some(_) => "start herdr",
            None => "install herdr (https://herdr.dev)",
        };
        error.or_next(format!("{first} and run this in one of its panes, or use `run --headless`"))
    })
}

fn require_programs(repo: &Repo, options: &Options) -> Result<()> {
    if !options.headless {
        require_herdr(&repo.env)?;
    }
    repo.agent().require(&repo.env.path)?;
    repo.git.require_identity()
}

pub fn warnings(repo: &Repo, snapshot: &Snapshot, options: &Options) -> Result<Vec<String>> {
    let (base, refs) = (&snapshot.base, repo.git.refs()?);
    let (_, mut warnings) = options.watch(repo, &repo.own.reading_store()?, snapshot.path())?;
    for node in snapshot.graph.nodes.iter().filter(|node| !node.done) {
        let phases = node.phases.iter().filter_map(|id| snapshot.plan(&node.plan)?.phase(id));
        let unclear =
            phases.flat_map(|phase| &phase.problems).filter(|it| it.code == "unclear-verify");
        warnings.extend(unclear.map(|it| format!("{}:{}: {}", it.file, it.line, it.message)));
    }
    if snapshot.config.merge == Merge::Auto && snapshot.config.gate.is_empty() {
        warnings.push("rows merge untested: `merge: auto` has no `gate` in .herdlane.yaml".into());
    }
    if let Some(upstream) = refs
        .upstream(&base.branch)
        .as_ref()
        .and_then(|name| refs.commit(name))
        .filter(|&commit| *commit != base.commit)
        && let (_, behind @ 1..) = repo.git.ahead_behind(&base.commit, upstream)?
    {
        warnings.push(format!(
            "{} is behind its upstream by {behind}; lanes start from the local branch",
            base.branch
        ));
    }
    let differing = docs_branch::differing(repo, snapshot)?
        .into_iter()
        .filter(|path| !options.docs_branch && snapshot.plan(path).is_some());
    warnings.extend(differing.map(|path| format!("your {path} differs from the one on {}, which lanes get; commit it, or use --docs-branch", base.name())));
    Ok(warnings)
}
