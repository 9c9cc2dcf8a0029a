//! What git says of each lane.

use std::collections::HashMap;

use super::Repo;
use super::shelf::Shelf;
use crate::error::{Error, Result};
use crate::git::{Git, Refs, Status};
use crate::lane::{Edit, Lane, Work};
use crate::schedule::{Base, Plans};
use crate::sys;

pub struct Request<'a> {
    pub lane: &'a Lane,
    /// The plans of its live runs.
    pub plans: Vec<&'a str>,
    /// Look at the worktree too, and not only at the branch.
    pub inspect: bool,
}

/// Remembers, by lane, what follows from two commits alone.
#[derive(Default)]
pub struct Workbench(HashMap<String, Known>);

struct Known {
    base: String,
    own_plans: Vec<String>,
    work: Work,
}

impl Workbench {
    pub fn look(
        &mut self,
        repo: &Repo,
        shelf: &mut Shelf,
        refs: &Refs,
        base: &Base,
        plans: &Plans,
        requests: &[Request],
    ) -> Result<Vec<Result<Work, String>>> {
        // With the commit at which the lane left the base, where the work is newly read.
        let mut works = sys::map_parallel(requests, |request| -> Result<(Work, Option<String>)> {
            let lane = request.lane;
            let status = request.inspect.then(|| inspect(lane)).transpose()?;
            let on_branch =
                status.as_ref().filter(|status| status.branch.as_ref() == Some(&lane.branch));
            let head = on_branch.map(|status| status.head.as_str()).or(refs.branch(&lane.branch));
            let head =
                head.ok_or_else(|| Error::new(format!("there is no branch {}", lane.branch)))?;
            let known = self.0.get(&lane.name).filter(|known| {
                known.work.head == head
                    && known.base == base.commit
                    && known.own_plans == request.plans
            });
            let (work, fork) = match known {
                Some(known) => (known.work.clone(), None),
                None => compare(&repo.git, head, &base.commit)?,
            };
            Ok((
                Work {
                    astray: status.is_some() && on_branch.is_none(),
                    uncommitted: status.map(|status| status.changes),
                    ..work
                },
                fork,
            ))
        });

        let mut wanted: Vec<(usize, String, String, String)> = Vec::new();
        for (index, (request, work)) in requests.iter().zip(&works).enumerate() {
            let Ok((work, Some(fork))) = work else { continue };
            let edited =
                work.changed.iter().map(String::as_str).filter(|path| plans.contains_key(*path));
            let paths: std::collections::BTreeSet<&str> =
                edited.chain(request.plans.iter().copied()).collect();
            wanted.extend(
                paths.into_iter().map(|path| (index, fork.clone(), work.head.clone(), path.into())),
            );
        }
        let versions: Vec<(&str, &str)> = wanted
            .iter()
            .flat_map(|(_, fork, head, path)| [(&**fork, &**path), (head, path)])
            .collect();
        for ((index, _, _, path), pair) in wanted.iter().zip(shelf.get(&versions)?.chunks(2)) {
            let after = pair[1].clone().map_or_else(
                || Err(format!("{path} is missing from the lane's last commit")),
                |plan| plan.map_err(|problem| problem.to_string()),
            );
            if let Ok((work, _)) = &mut works[*index] {
                work.edits.push(Edit {
                    path: path.clone(),
                    before: pair[0].clone().and_then(Result::ok),
                    after,
                });
            }
        }

        let known = requests.iter().zip(&works).filter_map(|(request, work)| {
            let own_plans = request.plans.iter().map(|&plan| plan.into()).collect();
            Some((
                request.lane.name.clone(),
                Known { base: base.commit.clone(), own_plans, work: work.as_ref().ok()?.0.clone() },
            ))
        });
        self.0 = known.collect();
        Ok(works
            .into_iter()
            .map(|work| work.map(|found| found.0).map_err(|error| error.cause))
            .collect())
    }
}

/// Without its `.git` file, git would answer for whatever repository lies around the folder.
pub fn inspect(lane: &Lane) -> Result<Status> {
    match lane.worktree.join(".git").exists() {
        true => Git::at(&lane.worktree).status(),
        false => Err(Error::new(format!("the worktree {} is gone", lane.worktree.display()))),
    }
}

fn compare(git: &Git, head: &str, base: &str) -> Result<(Work, Option<String>)> {
    let (ahead, behind) = if head == base { (0, 0) } else { git.ahead_behind(head, base)? };
    let fork = match (ahead, behind) {
        (0, _) => head.into(),
        (_, 0) => base.into(),
        _ => git.merge_base(head, base)?.unwrap_or_else(|| base.into()),
    };
    let changed = if ahead == 0 { Vec::new() } else { git.changed(&fork, head)? };
    Ok((Work { head: head.into(), ahead, behind, changed, ..Work::default() }, Some(fork)))
}
