//! Where branches left the base. Three git calls serve any number of them.

use std::collections::HashMap;

use super::Git;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    /// The last commit that the branch and the base share; the base itself if they share none.
    pub commit: String,
    pub ahead: usize,
    pub behind: usize,
    /// The tree of the branch's last commit.
    pub tree: String,
    /// The files that the branch has changed since the fork.
    pub changed: Vec<String>,
}

/// Commits with every child before its parents.
struct History<'a> {
    /// Id, tree, then parents.
    commits: Vec<Vec<&'a str>>,
    places: HashMap<&'a str, usize>,
}

impl<'a> History<'a> {
    fn read(printed: &'a str) -> Self {
        let commits: Vec<Vec<_>> = printed.lines().map(|line| line.split(' ').collect()).collect();
        let places = commits.iter().enumerate().map(|(at, commit)| (commit[0], at)).collect();
        Self { commits, places }
    }

    fn place(&self, commit: &str) -> Result<usize> {
        self.places
            .get(commit)
            .copied()
            .ok_or_else(|| Error::new(format!("git has no commit {commit}")))
    }

    /// For each commit, whether the one at `start` reaches it.
    fn reach(&self, start: usize) -> Vec<bool> {
        let mut reached = vec![false; self.commits.len()];
        reached[start] = true;
        for (at, commit) in self.commits.iter().enumerate().skip(start) {
            if reached[at] {
                commit[2..]
                    .iter()
                    .filter_map(|id| self.places.get(id))
                    .for_each(|&parent| reached[parent] = true);
            }
        }
        reached
    }
}

impl Git {
    /// `base` and `heads` are full commit ids.
    pub fn forks(&self, base: &str, heads: &[&str]) -> Result<Vec<Fork>> {
        if heads.is_empty() {
            return Ok(Vec::new());
        }
        // What lies below a commit that all of them share makes no difference to any.
        let floor = self.ask([&["merge-base", "--octopus", base], heads].concat())?;
        let below = floor.map(|floor| format!("^{floor}^@"));
        let list = ["rev-list", "--topo-order", "--no-commit-header", "--format=%H %T %P", base];
        let printed = self.run([&list, heads, below.as_deref().as_slice(), &["--"]].concat())?;
        let history = History::read(&printed);
        let of_base = history.reach(history.place(base)?);
        let fork = |head: &&str| {
            let place = history.place(head)?;
            let of_head = history.reach(place);
            let sides = || of_head.iter().copied().zip(of_base.iter().copied());
            let shared = sides().position(|sides| sides == (true, true));
            Ok(Fork {
                commit: shared.map_or(base, |at| history.commits[at][0]).into(),
                ahead: sides().filter(|&sides| sides == (true, false)).count(),
                behind: sides().filter(|&sides| sides == (false, true)).count(),
                tree: history.commits[place][1].into(),
                changed: Vec::new(),
            })
        };
        let mut forks = heads.iter().map(fork).collect::<Result<Vec<_>>>()?;
        self.add_changes(
            heads.iter().copied().zip(&mut forks).filter(|(_, fork)| fork.ahead > 0).collect(),
        )?;
        Ok(forks)
    }

    fn add_changes(&self, forks: Vec<(&str, &mut Fork)>) -> Result<()> {
        if forks.is_empty() {
            return Ok(());
        }
        let pairs: String =
            forks.iter().map(|(head, fork)| format!("{head} {}\n", fork.commit)).collect();
        let diff = ["diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--no-renames"];
        let printed = self.feed(diff, pairs.as_bytes())?;
        // For each pair the commit's id, then `:modes ids status` and the path of each file.
        let mut fields = printed.split('\0').peekable();
        for (_, fork) in forks {
            fields.next();
            while fields.next_if(|field| field.starts_with(':')).is_some() {
                fork.changed.extend(fields.next().map(Into::into));
            }
        }
        Ok(())
    }
}
