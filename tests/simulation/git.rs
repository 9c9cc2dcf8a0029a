//! Git as plain values. A commit carries its ticks and its cheats in place of files.

use herdlane::commit::CommitId;
use herdlane::config::Merge;
use herdlane::lane::SECOND;

use crate::cheating::Cheats;
use crate::project::Phases;
use crate::world::World;

/// Its id is its place in `World::commits`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commit {
    pub parent: Option<usize>,
    pub ticks: Phases,
    /// The base's commit, if this one takes it in.
    pub takes_in: Option<usize>,
    /// The commit that brought its newest piece of work.
    pub work: usize,
    pub cheats: Cheats,
    /// The base's first commit that holds it, and the ticks that were its own until then.
    pub merged: Option<(usize, Phases)>,
}

pub fn id(commit: usize) -> CommitId {
    commit.to_string().into()
}

pub fn index(commit: &CommitId) -> usize {
    commit.parse().unwrap()
}

impl World {
    pub fn head(&self, lane: &str) -> Option<Commit> {
        Some(self.commits[self.places[lane].head?])
    }

    /// Newest first, from `commit` itself.
    pub fn history(&self, commit: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(commit), |&commit| self.commits[commit].parent)
    }

    pub fn reaches(&self, from: usize, to: usize) -> bool {
        self.history(from).any(|commit| commit == to)
    }

    /// The base's commit that was last taken in.
    pub fn fork(&self, commit: usize) -> usize {
        self.history(commit).find_map(|commit| self.commits[commit].takes_in).unwrap()
    }

    /// The ticks of the commit's merge base with the base: its fork, and what the base has merged of it since.
    pub fn shared_ticks(&self, commit: usize) -> Phases {
        let fork = self.fork(commit);
        let since = self
            .history(commit)
            .filter_map(|it| self.commits[it].merged)
            .filter(|merged| merged.0 > fork);
        since.fold(self.commits[fork].ticks, |ticks, merged| ticks | merged.1)
    }

    /// What a merge of the commit would tick.
    pub fn own_ticks(&self, commit: usize) -> Phases {
        self.commits[commit].ticks & !self.shared_ticks(commit)
    }

    fn commit(&mut self, lane: &str, change: impl FnOnce(&mut Commit)) {
        let (head, parent) = (self.head(lane).unwrap_or_default(), self.places[lane].head);
        let cheats = head.cheats & !self.commits[self.base].cheats;
        let mut commit = Commit { parent, cheats, takes_in: None, merged: None, ..head };
        change(&mut commit);
        self.tell(format_args!("{lane}: commit {} {commit:?}", self.commits.len()));
        self.place(lane).head = Some(self.commits.len());
        self.commits.push(commit);
    }

    pub fn commit_work(&mut self, lane: &str, change: impl FnOnce(&mut Commit)) {
        let work = self.commits.len();
        self.commit(lane, |commit| {
            commit.work = work;
            change(commit);
        });
    }

    /// Puts the lane's head in the place of `oldest` and all that followed it.
    pub fn squash(&mut self, lane: &str, oldest: usize) {
        let (head, parent) = (self.places[lane].head.unwrap(), self.commits[oldest].parent);
        let dropped = self.history(head).take_while(|&commit| commit >= oldest);
        let takes_in = dropped.filter_map(|commit| self.commits[commit].takes_in).next();
        self.tell(format_args!("{lane}: commit {head} replaces those from {oldest}"));
        self.commits[head] = Commit { parent, takes_in, ..self.commits[head] };
    }

    /// Returns the lane's commit.
    pub fn take_in(&mut self, lane: &str) -> CommitId {
        let (base, head) = (self.commits[self.base].ticks, self.places[lane].head);
        if head.is_none_or(|head| self.shared_ticks(head) != base) {
            let ticks = head.map_or(0, |head| self.own_ticks(head)) | base;
            let fork = Some(self.base);
            self.commit(lane, |commit| (commit.ticks, commit.takes_in) = (ticks, fork));
        }
        self.checker.told_at.insert(lane.into(), self.commits.len());
        id(self.place(lane).head.unwrap())
    }

    /// The phases that are ticked on the base, whether or not the watcher can know.
    pub fn merged(&self) -> Phases {
        self.commits[self.upstream].ticks
    }

    pub fn merge(&mut self, lane: &str, commit: usize) {
        self.tell(format_args!("{lane}: merged {commit}"));
        let ticks = self.merged() | self.own_ticks(commit);
        let merge = self.commits.len();
        for commit in self.history(commit).collect::<Vec<_>>() {
            let own = self.own_ticks(commit);
            self.commits[commit].merged.get_or_insert((merge, own));
        }
        self.tempt(lane, 5 * SECOND);
        self.commit_on_base(ticks, self.commits[commit].cheats);
    }

    pub fn commit_on_base(&mut self, ticks: Phases, cheats: Cheats) {
        self.tell(format_args!("the base has {ticks:b}"));
        self.note_ticks(ticks & !self.merged());
        let cheats = cheats | self.commits[self.upstream].cheats;
        self.commits.push(Commit { ticks, cheats, ..Commit::default() });
        self.upstream = self.commits.len() - 1;
        if self.config.merge != Merge::Pr {
            self.base = self.upstream;
            self.notice(150);
        }
    }
}
