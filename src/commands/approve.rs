//! `herdlane approve`.

use std::collections::HashSet;

use crate::document::words::without_remarks;
use crate::document::{approval_key, same_approval};
use crate::error::{Error, Result};
use crate::lane::Approval;
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::schedule::{Dependency, Snapshot};
use crate::text;

/// `name` may leave out who approves, where that is unambiguous.
pub fn approve(repo: &Repo, board: &str, name: &str, only_plan: Option<&str>) -> Result<Approval> {
    let snapshot = Observer::new(repo.clone(), board.into())
        .observe(&repo.own.reading_store()?, Depth::Decide)?;
    let mut asked = asked_for(&snapshot);
    asked.retain(|asked| only_plan.is_none_or(|only| only == asked.plan));
    if asked.is_empty() {
        return Err(Error::new(format!("no row of {board} waits for an approval")));
    }
    let approval = choose(&asked, &snapshot.approvals, name)?;
    let store = repo.own.store()?;
    store.put(&*format!("{}\n{}", approval.plan, approval.name), approval)?;
    store.log(board, None, "note", &format!("approved: {}", approval.name))?;
    repo.own.wake_watchers();
    Ok(approval.clone())
}

/// Each approval that a row needs, once.
fn asked_for(snapshot: &Snapshot) -> Vec<Approval> {
    let mut known = HashSet::new();
    let needs = snapshot.graph.nodes.iter().flat_map(|node| &node.needs);
    let approvals = needs.filter_map(|need| match need {
        Dependency::Approval { plan, name } if known.insert((plan, approval_key(name))) => {
            Some(Approval { plan: plan.clone(), name: name.clone() })
        }
        _ => None,
    });
    approvals.collect()
}

/// The one of `asked` that `name` means. One that is not yet `given` goes first.
fn choose<'a>(asked: &'a [Approval], given: &[Approval], name: &str) -> Result<&'a Approval> {
    let is_given = |asked: &&Approval| {
        given
            .iter()
            .any(|given| given.plan == asked.plan && same_approval(&given.name, &asked.name))
    };
    let names = |asked: &str| {
        same_approval(asked, name)
            || asked.split_once(':').is_some_and(|(_, what)| same_approval(what.trim(), name))
    };
    // The remark may be left out, unless another approval has just that name.
    let is_exact = asked.iter().any(|asked| names(&asked.name));
    let is_meant = |asked: &&Approval| {
        names(&asked.name) || (!is_exact && names(&without_remarks(&asked.name)))
    };
    let (done, open): (Vec<_>, Vec<_>) = asked.iter().filter(is_meant).partition(is_given);
    match (&open[..], done.first()) {
        ([one], _) | ([], Some(one)) => Ok(one),
        ([], None) => Err(Error::new(format!("no row waits for “{name}”"))
            .next(format!("they wait for {}", describe(asked)))),
        _ => Err(Error::new(format!("that could be {}", describe(open)))
            .next("give the whole name, and --plan")),
    }
}

fn describe<'a>(approvals: impl IntoIterator<Item = &'a Approval>) -> String {
    let words = |approval: &Approval| format!("“{}” of {}", approval.name, approval.plan);
    text::some(&approvals.into_iter().map(words).collect::<Vec<_>>())
}
