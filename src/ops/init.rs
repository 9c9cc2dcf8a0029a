//! `herdlane init`: the skills, and a config to start from.

use super::Repo;
use crate::error::Result;
use crate::sys::files;
use crate::{config, kit};

/// One line for each file. A file that is there is never overwritten.
pub fn init(repo: &Repo) -> Result<Vec<String>> {
    let skills = kit::project(&repo.config)?
        .into_iter()
        .map(|(path, text)| (format!(".claude/{path}"), text));
    let starter = (
        config::FILE.to_string(),
        "# Every key is optional.\nmerge: ask\nmax_lanes: 4\nsetup: []\ngate: []\n".to_string(),
    );
    let write = |(path, text): (String, String)| match repo.checkout().join(&path) {
        file if file.exists() => Ok(format!("kept {path}")),
        file => files::write(&file, text).map(|()| format!("wrote {path}")),
    };
    skills.chain([starter]).map(write).collect()
}
