//! Fixing a board's terms, and taking over a change to them.

use crate::config::{self, Terms};
use crate::error::Result;
use crate::lane::{Event, Run, Watch};
use crate::repo::Repo;
use crate::store::Store;

/// Gives `watch` the config's terms, unless git alone has made them differ. Returns what to tell the person.
pub fn take_over(
    repo: &Repo,
    store: &Store,
    board: &str,
    watch: &mut Watch,
) -> Result<Option<String>> {
    let terms = repo.config.terms(repo.git.refs()?.default_branch());
    let keys =
        watch.terms.as_ref().map(|old| old.differences(&terms).join(", ")).unwrap_or_default();
    let (file, found) = (config::FILE, repo.source(config::FILE)?);
    if !keys.is_empty() && repo.displaced(store, board, file, found.as_ref())?.is_some() {
        return Ok(Some(format!(
            "the board keeps its {keys}: {file} differs only because of `git switch` or `git stash`"
        )));
    }
    watch.terms = Some(terms);
    Ok((!keys.is_empty())
        .then(|| format!("the board now takes its {keys} from the changed {file}")))
}

/// Before `watch` replaces the recorded one.
pub fn record(repo: &Repo, store: &Store, board: &str, watch: &Watch) -> Result<()> {
    let old = store.watch(board)?.terms;
    if watch.terms == old {
        return Ok(());
    }
    let text = repo.source(config::FILE)?.map(|source| source.text).unwrap_or_default();
    repo.keep(store, board, config::FILE, &text)?;
    // Who is told has no bearing on what has passed the gate.
    if old.zip(watch.terms.as_ref()).is_some_and(|(old, new)| old.differences(new) == ["notify"]) {
        return Ok(());
    }
    let base = repo.under(watch).current_base()?.commit;
    for run in
        store.all::<Run>()?.iter().filter(|run| run.board == board && run.finished().is_some())
    {
        // The base may have moved to it a moment ago.
        if !run.merge().map_or(Ok(false), |merge| repo.git.reaches(&base, merge))? {
            store.apply(&run.key(), Event::TermsChanged)?;
        }
    }
    Ok(())
}

/// For `restart`, which follows a corrected `setup` or `agent`. Neither decides what may land.
pub fn take_over_launch(repo: &Repo, store: &Store, board: &str) -> Result<()> {
    let (config, found) = (&repo.config, repo.source(config::FILE)?);
    let Some(old) = store.watch(board)?.terms else { return Ok(()) };
    let new = Terms { setup: config.setup.clone(), agent: config.agent.clone(), ..old.clone() };
    if new != old && repo.displaced(store, board, config::FILE, found.as_ref())?.is_none() {
        store.update(board, |watch: &mut Watch| watch.terms = Some(new))?;
    }
    Ok(())
}
