//! A running board and its config stay as a person last had them, while git shows the checkout another version.

use super::checkout::Repo;
use crate::document::Source;
use crate::error::Result;
use crate::lane::KeptFile;
use crate::store::Store;

/// The code of the warning on a board that is read from its record.
pub const DISPLACED: &str = "displaced";

fn key(board: &str, path: &str) -> String {
    format!("{board}\n{path}")
}

impl Repo {
    /// Notes `text` as the person's version of a file that `board` runs by.
    pub fn keep(&self, store: &Store, board: &str, path: &str, text: &str) -> Result<()> {
        let key = key(board, path);
        if store.get::<KeptFile>(&*key)?.is_some_and(|kept| kept.text == text) {
            return Ok(());
        }
        let (branch, head) = (self.git.current_branch()?, self.git.commit("HEAD")?);
        store.put(&*key, &KeptFile { text: text.into(), branch, head })
    }

    /// The kept version, if the checkout has `found` only because of `git switch` or `git stash`.
    pub fn displaced(
        &self,
        store: &Store,
        board: &str,
        path: &str,
        found: Option<&Source>,
    ) -> Result<Option<KeptFile>> {
        let found = found.map(|source| source.text.as_str());
        let Some(kept) = store.get::<KeptFile>(&*key(board, path))? else { return Ok(None) };
        if found.unwrap_or_default() == kept.text {
            return Ok(None);
        }
        let git = &self.git;
        let text_in = |place: &str| -> Result<Option<String>> {
            let Some(blob) = git.blob_id(place, path)? else { return Ok(None) };
            Ok(Some(Source::decode(path, &git.checked_out(&blob, path)?)?.text))
        };
        let committed = text_in("HEAD")?;
        if committed.as_deref() != found {
            return Ok(None);
        }
        let stashes =
            git.commit("refs/stash")?.map(|_| git.former_tips("refs/stash")).transpose()?;
        for stash in stashes.unwrap_or_default() {
            // An untracked file is in a stash's third parent.
            let stashed = [text_in(&stash)?, text_in(&format!("{stash}^3"))?];
            if stashed.iter().flatten().any(|text| *text == kept.text)
                && text_in(&format!("{stash}^"))? == committed
            {
                return Ok(Some(kept));
            }
        }
        let left = match (&kept.branch, &kept.head) {
            (Some(branch), Some(head)) if git.current_branch()?.as_ref() != Some(branch) => {
                // The branch may have been renamed or deleted since.
                git.commit(&format!("refs/heads/{branch}"))?.or(git.commit(head)?)
            }
            _ => None,
        };
        let shared = left.map(|left| git.merge_base("HEAD", &left)).transpose()?;
        let lags = match shared {
            Some(Some(shared)) => text_in(&shared)? == committed,
            unrelated => unrelated.is_some(),
        };
        Ok(lags.then_some(kept))
    }
}
