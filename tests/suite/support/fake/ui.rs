//! What the fake Claude Code has on its screen, and what keys do to it.

use std::collections::VecDeque;
use std::mem;

use serde_json::Value;

use super::{Shared, lock};

pub enum Dialog {
    /// The main checkout, and what it is called: a folder, or from a worktree a repository.
    Trust(String, &'static str),
    Model,
    /// The path to be written.
    Permission(String),
    /// One of AskUserQuestion's questions.
    Question(Value),
}

#[derive(Clone, Default)]
pub struct Draft {
    /// The text on each side of the cursor.
    pub before: String,
    pub after: String,
    /// Long pastes, as the label in the box and the text behind it.
    folded: Vec<(String, String)>,
    last_paste: String,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }
}

pub struct Submitted {
    pub text: String,
    pub wholly_pasted: bool,
}

#[derive(Default)]
pub struct Ui {
    pub pid: u32,
    pub argv: Vec<String>,
    pub session: Option<String>,
    /// From `--name`.
    pub title: Option<String>,
    /// Finished lines above the box.
    pub history: Vec<String>,
    pub draft: Draft,
    pub placeholder: &'static str,
    pub queue: VecDeque<Submitted>,
    pub dialog: Option<Dialog>,
    pub selected: usize,
    /// The last dialog was left with Enter, not Esc.
    pub confirmed: bool,
    pub busy: bool,
    pub shells: usize,
    pub interrupted: bool,
    pub hung_up: bool,
    pub left_cleanly: bool,
    pub ended: bool,
    pub stash: Option<Draft>,
    pub pastes: usize,
}

impl Ui {
    pub fn is_drawn(&self) -> bool {
        self.session.is_some() || self.dialog.is_some()
    }

    pub fn input(&mut self, shared: &Shared, text: &str, bracketed: bool, keys: &[&str]) {
        if bracketed {
            self.paste(text);
        } else {
            for c in text.chars() {
                match c {
                    '\r' => self.key(shared, "enter"),
                    '\x1b' => self.key(shared, "esc"),
                    _ => self.key(shared, &c.to_string()),
                }
            }
        }
        keys.iter().for_each(|key| self.key(shared, key));
    }

    fn paste(&mut self, text: &str) {
        if self.dialog.is_some() || text.is_empty() {
            return;
        }
        let mut text = text.replace('\t', "    ").replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.matches('\n').count();
        if breaks > 2 || text.chars().count() > 800 {
            self.pastes += 1;
            let more = if breaks > 0 { format!(" +{breaks} lines") } else { String::new() };
            let label = format!("[Pasted text #{}{more}]", self.pastes);
            self.draft.folded.push((label.clone(), mem::replace(&mut text, label)));
        }
        self.draft.before.push_str(&text);
        self.draft.last_paste = text;
    }

    fn key(&mut self, shared: &Shared, key: &str) {
        if key == "enter" {
            let left = &mut lock(&shared.faults).drop_enters;
            if *left > 0 {
                *left -= 1;
                return;
            }
        }
        if self.dialog.is_some() {
            match key {
                "down" => self.selected += 1,
                "up" => self.selected = self.selected.saturating_sub(1),
                "enter" | "esc" => (self.dialog, self.confirmed) = (None, key == "enter"),
                _ => {}
            }
            return;
        }
        let draft = &mut self.draft;
        match key {
            "enter" if draft.before.ends_with('\\') => {
                draft.before.replace_range(draft.before.len() - 1.., "\n")
            }
            "enter" => self.submit(),
            "esc" | "ctrl+c" if self.busy => self.interrupted = true,
            "ctrl+c" => *draft = Draft::default(),
            "ctrl+u" => draft.before.truncate(draft.before.rfind('\n').map_or(0, |at| at + 1)),
            "ctrl+a" => draft.after.insert_str(0, &mem::take(&mut draft.before)),
            "ctrl+e" => draft.before.push_str(&mem::take(&mut draft.after)),
            "ctrl+s" if draft.is_empty() => *draft = self.stash.take().unwrap_or_default(),
            "ctrl+s" => self.stash = Some(mem::take(draft)),
            "backspace" => _ = draft.before.pop(),
            "space" => draft.before.push(' '),
            _ if key.chars().count() == 1 => draft.before.push_str(key),
            _ => {}
        }
    }

    fn submit(&mut self) {
        let mut text = format!("{}{}", self.draft.before, self.draft.after);
        if text.trim().is_empty() {
            return;
        }
        // A stashed draft comes back by itself.
        let draft = mem::replace(&mut self.draft, self.stash.take().unwrap_or_default());
        let wholly_pasted = text == draft.last_paste;
        for (label, pasted) in &draft.folded {
            text = text.replace(
                label,
                &format!(
                    "\n\n<pasted_content id=\"e518\">\n{pasted}\n</pasted_content id=\"e518\">\n"
                ),
            );
        }
        self.placeholder = "";
        self.queue.push_back(Submitted { text: text.trim_end_matches(' ').into(), wholly_pasted });
    }
}
