//! The files that belong to a plan, which its own name settles.

use super::TaskPlan;
use crate::document::words::fold;

/// A plan's path, taken apart: `PLAN.md` and `PLAN-<stub>.md` have a suffix, others have none.
pub struct Names<'a> {
    path: &'a str,
    folder: &'a str,
    suffix: Option<&'a str>,
}

impl<'a> Names<'a> {
    /// `path` may be that of its tracker or its prerequisites.
    pub fn of(path: &'a str) -> Self {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        let suffix =
            ["PLAN_TRACKER", "PLAN", "PREREQUISITES"].iter().find_map(|it| name.strip_prefix(it));
        let fits = |it: &&str| *it == ".md" || (it.starts_with('-') && it.ends_with(".md"));
        Self { path, folder, suffix: suffix.filter(fits) }
    }

    fn beside(&self, word: &str) -> Option<String> {
        Some(format!("{}{word}{}", self.folder, self.suffix?))
    }

    pub fn plan(&self) -> String {
        self.beside("PLAN").unwrap_or_else(|| self.path.into())
    }

    /// The copy that holds the ticks. A plan of any other name is its own tracker.
    pub fn tracker(&self) -> String {
        self.beside("PLAN_TRACKER").unwrap_or_else(|| self.path.into())
    }

    pub fn prerequisites(&self, plan: &TaskPlan) -> String {
        self.beside("PREREQUISITES")
            .unwrap_or_else(|| format!("{}PREREQUISITES-{}.md", self.folder, self.stub(plan)))
    }

    /// From the header, else the file's name, else the title.
    pub fn stub(&self, plan: &TaskPlan) -> String {
        let named = self.suffix.and_then(|it| it.strip_prefix('-')?.strip_suffix(".md"));
        let file = self.path[self.folder.len()..].trim_end_matches(".md");
        let fallbacks =
            [named, plan.title.as_deref(), Some(file).filter(|_| self.suffix.is_none())];
        let mut stubs = fallbacks.into_iter().flatten().filter_map(stub_of);
        plan.header.stub.clone().or_else(|| stubs.next()).unwrap_or_else(|| "untitled".into())
    }
}

/// A stub becomes part of file and branch names.
pub fn is_stub(text: &str) -> bool {
    super::declaration::is_word(text, "._-") && !text.contains("..")
}

/// The text if it is a stub, else its first words joined by hyphens.
pub fn stub_of(text: &str) -> Option<String> {
    let folded = fold(text);
    let words: Vec<_> = folded.split(' ').filter(|word| word.is_ascii()).take(6).collect();
    [text.into(), words.join("-")].into_iter().find(|stub| is_stub(stub))
}
