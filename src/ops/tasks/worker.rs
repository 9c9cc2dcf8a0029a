//! A lane's worker for a task plan: its stages' tasks, and whatever the row was sent back for.

use std::cell::RefCell;
use std::io::Write;

use super::runner::{Options, Runner};
use crate::config::Merge;
use crate::error::Result;
use crate::lane::{Exit, Lane, Run};
use crate::ops::Repo;
use crate::store::Store;
use crate::sys::files;
use crate::text;

pub fn work(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<Exit> {
    let log = RefCell::new(files::append(&repo.lane_file(&lane.name, "worker.log"))?);
    let tell = &|line: &str| {
        let line = text::plain(line);
        let _ = (writeln!(log.borrow_mut(), "{line}"), writeln!(std::io::stdout(), "{line}"));
    };
    let options = Options { model: Some(run.model.clone()), ..Options::default() };
    let mut runner = Runner::new(repo, store, &run.plan, Some((lane, run)), options, tell)?;
    let outcome = runner.prepare().and_then(|()| runner.finish_row(run));
    runner.list_bugs();
    Ok(match outcome {
        Ok(()) => Exit { code: 0, last_words: String::new() },
        Err(error) => {
            tell(&error.cause);
            Exit { code: 1, last_words: error.cause }
        }
    })
}

impl Runner<'_> {
    fn finish_row(&self, run: &Run) -> Result<()> {
        let base = self.repo.current_base()?;
        if run.feedback.is_some() || self.git.is_merging()? {
            self.take_in(&base)?;
        }
        // That much has just been done, at no cost unless it conflicted.
        let asks_for_merge = format!("`git merge {}`", base.name());
        let feedback = run.feedback.iter().filter(|it| !it.contains(&asks_for_merge));
        let heed: Vec<&str> = feedback.chain(&run.message).map(String::as_str).collect();
        let heed = Some(heed.join("\n\n")).filter(|it| !it.is_empty());
        match heed.as_deref() {
            Some(what) if self.next(&self.tracker()?).is_none() => self.repair(what)?,
            heed => self.work(heed)?,
        }
        self.store.update(&run.key(), |now: &mut Run| {
            if !now.feedback_due {
                (now.feedback, now.message) = (None, None);
            }
        })?;
        if self.repo.config.merge == Merge::Pr && self.tracker()?.list.plan.next_task().is_none() {
            self.take_in(&self.repo.current_base()?)?;
            self.release()?;
        }
        // A row finishes with a commit of its own.
        if run.fork.as_ref() == Some(&self.git.head()?) {
            let message = format!("chore: run {}", self.stub);
            self.git.run(["commit", "--quiet", "--allow-empty", "-m", &message])?;
        }
        Ok(())
    }
}
