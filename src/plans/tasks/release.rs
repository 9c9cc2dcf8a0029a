//! The commit that raises the version and adds a plan's entry to the changelog.

use super::tracker::Tracker;
use super::{find, reports, rows};
use crate::commit::CommitId;
use crate::config::Merge;
use crate::document::Source;
use crate::document::tasks::release::{Manifest, change_list, with_entry};
use crate::document::tasks::{Level, Settings};
use crate::error::{Error, Result};
use crate::history::combine::{Combined, combine};
use crate::lane::{Reservation, Run};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::files;
use crate::text;

pub struct Release<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    settings: Settings,
    tracker: Tracker,
}

/// A version is taken before the gate runs, and is free again if that release got no further.
fn stands(reservation: &Reservation, runs: &[Run]) -> bool {
    let has_passed = |run: &Run| run.merge().is_some() || run.submission.offer.is_some();
    let key = reservation.run.as_ref();
    key.is_none_or(|key| runs.iter().any(|run| run.key().to_string() == *key && has_passed(run)))
}

impl<'a> Release<'a> {
    /// `None` for a row of any other plan.
    pub fn of(repo: &'a Repo, store: &'a Store, run: &'a Run) -> Result<Option<Self>> {
        if !run.is_tasks {
            return Ok(None);
        }
        let (settings, tracker) = (find::settings(repo)?, rows::in_lane(repo, store, run)?);
        Ok(Some(Self { repo, store, run, settings, tracker }))
    }

    /// Two releases always conflict. So if `tip` has this plan's and the base has released something since,
    /// this gives a commit on top of it that takes the release back. It is made again when the row lands.
    pub fn take_back(&self, tip: &CommitId, base: &str) -> Result<CommitId> {
        let git = &self.repo.git;
        let Some(release) = self.outdated(tip, base)? else { return Ok(tip.clone()) };
        let undone = git.scratch_commit(&format!("{release}^"), &[&release])?;
        match combine(self.repo, tip, &undone)? {
            Combined::Tree(tree) => git.commit_tree(
                &tree,
                &[tip],
                &format!("chore: take the release back\n\nThis reverts commit {release}."),
            ),
            Combined::Conflict(paths) => Err(Error::new(format!(
                "cannot redo the release: {} changed after it",
                text::some(&paths)
            ))
            .next(format!("revert {} in lane {}", release.short(), self.run.lane))),
        }
    }

    /// For the row that completes its plan, a commit that has the merged `tree` and the release on top.
    /// Made under the merge lock, so that plans which land side by side follow each other.
    pub fn make(&self, tree: &str, tip: &CommitId, base: &str) -> Result<Option<CommitId>> {
        let (git, run) = (&self.repo.git, self.run);
        // A later row of the lane may have its ticks already, and not be part of this merge.
        let later = |other: &Run| other.plan == run.plan && other.started_at > run.started_at;
        if self.tracker.list.plan.next_task().is_some()
            || self.store.runs(&run.lane)?.iter().any(later)
        {
            return Ok(None);
        }
        let merge = match git.tree(tip)? == tree {
            true => tip.clone(),
            false => git.commit_tree(
                tree,
                &[tip, base],
                &format!("Merge the base into lane {}", run.lane),
            )?,
        };
        let is_aside =
            self.repo.config.merge == Merge::Pr || self.store.watch(&run.board)?.base.is_some();
        self.onto(&merge, is_aside)
    }

    /// Tells this plan from an earlier one of the same stub.
    fn id(&self) -> String {
        let first = self.tracker.list.plan.all_tasks().next().map(|task| task.text.as_str());
        let hash = files::name_for(first.unwrap_or_default());
        format!("{}-{}", self.tracker.stub, &hash[hash.len() - 6..])
    }

    fn changelog(&self) -> &str {
        self.settings.release.changelog.as_deref().unwrap_or("CHANGELOG.md")
    }

    /// In the changelog, it shows that the plan has had its release, however that got there.
    fn marker(&self) -> String {
        format!("<!-- plan: {} -->", self.id())
    }

    fn file(&self, commit: &str, path: &str) -> Result<Option<Source>> {
        let git = &self.repo.git;
        let Some((id, _)) = git.blob_ids(&[format!("{commit}:{path}")])?.pop().flatten() else {
            return Ok(None);
        };
        Ok(Some(Source::decode(path, &git.blobs(&[&id])?.concat())?))
    }

    fn is_in(&self, commit: &str) -> Result<bool> {
        Ok(self
            .file(commit, self.changelog())?
            .is_some_and(|log| log.text.contains(&self.marker())))
    }

    /// The release commit that `head` has and `base` lacks, if the base has released something since.
    fn outdated(&self, head: &str, base: &str) -> Result<Option<CommitId>> {
        let git = &self.repo.git;
        let Some(fork) = git.merge_base(head, base)? else { return Ok(None) };
        if !self.is_in(head)? || self.is_in(base)? {
            return Ok(None);
        }
        let (pattern, range) = (format!("--grep=Plan: {}", self.id()), format!("{base}..{head}"));
        let own = git.run(["rev-list", "-1", "--fixed-strings", &pattern, &range, "--"])?;
        if own.is_empty() {
            return Ok(None);
        }
        let on_base = git.changed(&fork, base)?;
        let meets =
            git.changed(&format!("{own}^"), &own)?.iter().any(|path| on_base.contains(path));
        Ok(meets.then(|| own.into()))
    }

    fn manifest(&self, commit: &str) -> Result<Option<Manifest>> {
        let chosen = self.settings.release.version_file.as_deref();
        for path in chosen.map_or(vec!["package.json", "Cargo.toml"], |path| vec![path]) {
            if let Some(manifest) =
                self.file(commit, path)?.map(Manifest::read).transpose()?.flatten()
            {
                return Ok(Some(manifest));
            }
        }
        Ok(None)
    }

    /// A commit on top of `parent`, or `None` where no release is due.
    /// `reserve`: it will not be on the base at once, so other plans must keep off its version.
    fn onto(&self, parent: &str, reserve: bool) -> Result<Option<CommitId>> {
        let (git, plan) = (&self.repo.git, &self.tracker.list.plan);
        let notes = reports::notes(&reports::of(self.store, &self.tracker.stub)?);
        let changes = notes.changes(plan);
        let noted = changes.iter().filter_map(|change| change.level).max();
        let level = plan.header.release.or(noted).unwrap_or(Level::None);
        if level == Level::None || self.is_in(parent)? {
            return Ok(None);
        }
        let log = self.file(parent, self.changelog())?;
        if !self.settings.release.enabled.unwrap_or(log.is_some() || plan.header.release.is_some())
        {
            return Ok(None);
        }
        let Some(manifest) = self.manifest(parent)? else { return Ok(None) };
        let version = self.store.atomically(|| {
            let mut taken = self.store.starting_with::<Reservation>("")?;
            let runs = self.store.all::<Run>()?;
            taken.retain(|(plan, taken)| *plan != self.id() && stands(taken, &runs));
            let mut version = manifest.version.bumped(level);
            while let Some(at) = taken.iter().position(|it| it.1.version == version.to_string()) {
                taken.swap_remove(at);
                version = version.bumped(level);
            }
            if reserve {
                let run = Some(self.run.key().to_string());
                self.store.put(&*self.id(), &Reservation { version: version.to_string(), run })?;
            }
            Ok(version)
        })?;

        let title = text::line(plan.title.as_ref().unwrap_or(&self.tracker.stub), 200);
        let heading = self.settings.release.heading.as_deref();
        let heading = heading
            .unwrap_or("## {version} — {date}, {title}")
            .replace("{version}", &version.to_string())
            .replace("{date}", &jiff::ZonedDateTime::now().date().to_string())
            .replace("{title}", &title);
        let list = Some(change_list(&changes)).filter(|list| !list.is_empty());
        let entry =
            format!("{heading}\n\n{}\n\n{}", self.marker(), list.unwrap_or(format!("- {title}\n")));
        let log = log.unwrap_or_else(|| Source::new(self.changelog(), "# Changelog\n"));
        let mut written = vec![
            (manifest.source.file.clone(), manifest.with(version)),
            (log.file.clone(), with_entry(&log, &entry)),
        ];
        if let Some(lock) =
            manifest.lock_file().map(|path| self.file(parent, &path)).transpose()?.flatten()
        {
            written.push((lock.file.clone(), manifest.lock_with(&lock, version)));
        }
        let blobs = written.into_iter().map(|(path, bytes)| Ok((path, git.write_blob(&bytes)?)));
        let tree = git.tree_with(parent, &blobs.collect::<Result<Vec<_>>>()?)?;
        let message = format!("chore: release {version}\n\nPlan: {}", self.id());
        self.store.note_run(self.run, &format!("is to be released as {version}"))?;
        git.commit_tree(&tree, &[parent], &message).map(Some)
    }
}
