//! The dashboard's state and keys. It does nothing itself: a key yields a `Request`.

mod details;
mod draw;
mod list;
mod tree;

use std::collections::HashMap;
use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::columns::{Tone, tone};
use crate::error::Result;
use crate::lane::State;
use crate::report::overview::{Item, Overview};
use crate::text;

#[derive(Debug, PartialEq)]
pub enum Request {
    Quit,
    Jump { socket: PathBuf, pane: String },
    Run(Command),
}

/// A command of herdlane's own, as an operator would type it.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub lane: String,
    /// Such as `merge api`.
    pub name: String,
    pub args: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Page {
    List,
    Tree,
    /// Scrolled by so many lines.
    Details(usize),
    Diff(usize),
}

enum Mode {
    Browsing,
    Confirming(Command),
    /// A message to a lane, for `send` or `reject`.
    Writing {
        verb: &'static str,
        lane: String,
    },
}

/// A row's place on the page.
struct Place {
    row: usize,
    /// The branches that lead to it in the tree.
    branches: String,
    parent: Option<usize>,
}

pub struct Dashboard {
    overview: Overview,
    colour: bool,
    page: Page,
    places: Vec<Place>,
    /// The chosen row's key. Until a person chooses, it is the most urgent row.
    chosen: Option<String>,
    /// The first place on the screen, and how many lines there are for places.
    offset: usize,
    height: usize,
    mode: Mode,
    /// By lane. A message stays here until it is delivered.
    drafts: HashMap<String, String>,
    running: Vec<Command>,
    /// The lines that `diff` has last printed.
    diff: Vec<String>,
    outcome: Option<Result<String>>,
    /// Why the overview is not the latest.
    trouble: Option<String>,
}

/// The keys that do something for a row.
fn offers(item: &Item) -> Vec<(&'static str, &'static str)> {
    let entry = &item.entry;
    let live = entry.is_live();
    let finished =
        matches!(entry.state, State::Ready | State::Held | State::Merging | State::InReview);
    let keys = [
        ("enter", "pane", entry.pane.is_some() && item.socket.is_some()),
        ("a", "approve", !item.approvals.is_empty()),
        ("v", "diff", live && finished),
        ("m", "merge", entry.state == State::Ready),
        ("m", "accept", entry.state == State::Held),
        ("b", "reject", finished),
        ("s", "send", live),
        ("r", "restart", live && !finished),
        ("x", "stop", live),
    ];
    keys.into_iter().filter(|key| key.2).map(|key| (key.0, key.1)).collect()
}

/// What stands before the lane's name.
fn lead(verb: &str) -> &str {
    if verb == "send" { "send to" } else { verb }
}

impl Dashboard {
    pub fn new(overview: Overview, colour: bool) -> Self {
        let mut dashboard = Self {
            overview,
            colour,
            page: Page::List,
            places: Vec::new(),
            chosen: None,
            offset: 0,
            height: 1,
            mode: Mode::Browsing,
            drafts: HashMap::new(),
            running: Vec::new(),
            diff: Vec::new(),
            outcome: None,
            trouble: None,
        };
        dashboard.arrange();
        dashboard
    }

    /// After a look that failed, the last one stays on the screen.
    pub fn see(&mut self, look: Result<Overview>) {
        self.trouble = look.as_ref().err().map(|error| format!("not up to date: {error}"));
        if let Ok(overview) = look {
            self.overview = overview;
            self.arrange();
        }
    }

    pub fn tell(&mut self, outcome: Result<String>) {
        self.outcome = Some(outcome);
    }

    pub fn ended(&mut self, command: &Command, outcome: Result<String>) {
        self.running.retain(|running| running != command);
        match (&outcome, &*command.args[0]) {
            (Ok(_), "send" | "reject") => drop(self.drafts.remove(&command.lane)),
            // Its keys act on the chosen row, so it is shown only over its own lane.
            (Ok(printed), "diff") => {
                if self.item().is_some_and(|item| item.entry.lane == command.lane) {
                    self.diff = printed.lines().map(Into::into).collect();
                    self.choose(self.position());
                    self.page = Page::Diff(0);
                }
                return;
            }
            _ => {}
        }
        self.tell(outcome);
    }

    fn arrange(&mut self) {
        let rows = &self.overview.rows;
        if self.page == Page::Tree {
            self.places = tree::places(&self.overview);
            return;
        }
        let place = |row| Place { row, branches: String::new(), parent: None };
        self.places = (0..rows.len()).map(place).collect();
        self.places.sort_by_key(|place| {
            let Item { entry, step, .. } = &rows[place.row];
            let rests = tone(entry) == Tone::Resting;
            let unstarted = entry.branch.is_none();
            (!entry.attention, tone(entry), unstarted, rests.then(|| step.unwrap_or(usize::MAX)))
        });
    }

    fn position(&self) -> usize {
        let is_chosen =
            |place: &Place| Some(&self.overview.rows[place.row].key) == self.chosen.as_ref();
        self.places.iter().position(is_chosen).unwrap_or(0)
    }

    fn item(&self) -> Option<&Item> {
        Some(&self.overview.rows[self.places.get(self.position())?.row])
    }

    fn choose(&mut self, position: usize) {
        let place = self.places.get(position).or(self.places.last());
        self.chosen = place.map(|place| self.overview.rows[place.row].key.clone());
    }

    fn go(&mut self, lines: isize) {
        match &mut self.page {
            Page::Details(scroll) | Page::Diff(scroll) => {
                *scroll = scroll.saturating_add_signed(lines)
            }
            _ => self.choose(self.position().saturating_add_signed(lines)),
        }
    }

    fn turn_to(&mut self, page: Page) {
        self.choose(self.position());
        self.page = if std::mem::discriminant(&self.page) == std::mem::discriminant(&page) {
            Page::List
        } else {
            page
        };
        self.arrange();
    }

    /// Outside a message, a paste is dropped: its letters must not act as keys.
    pub fn paste(&mut self, pasted: &str) {
        if let Mode::Writing { lane, .. } = &self.mode {
            let pasted = text::plain(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
            self.drafts.entry(lane.clone()).or_default().push_str(&pasted);
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        if control && key.code == KeyCode::Char('c') {
            let left = std::mem::replace(&mut self.mode, Mode::Browsing);
            return matches!(left, Mode::Browsing).then_some(Request::Quit);
        }
        self.outcome = None;
        let command = match std::mem::replace(&mut self.mode, Mode::Browsing) {
            Mode::Browsing if control => return None,
            Mode::Browsing => return self.browse(key.code),
            Mode::Confirming(command) => (key.code == KeyCode::Char('y')).then_some(command)?,
            Mode::Writing { verb, lane } => self.write(verb, lane, key.code, control)?,
        };
        self.running.push(command.clone());
        Some(Request::Run(command))
    }

    fn write(
        &mut self,
        verb: &'static str,
        lane: String,
        key: KeyCode,
        control: bool,
    ) -> Option<Command> {
        let draft = self.drafts.entry(lane.clone()).or_default();
        match key {
            KeyCode::Esc => return None,
            KeyCode::Enter if !draft.trim().is_empty() => {
                let args = [verb, "--", &lane, draft].map(String::from).into();
                return Some(Command { name: format!("{} {lane}", lead(verb)), args, lane });
            }
            KeyCode::Backspace => drop(draft.pop()),
            KeyCode::Char('u') if control => draft.clear(),
            KeyCode::Char(letter) if !control && text::is_plain(letter) => draft.push(letter),
            _ => {}
        }
        self.mode = Mode::Writing { verb, lane };
        None
    }

    fn browse(&mut self, key: KeyCode) -> Option<Request> {
        let page = self.height.max(1).cast_signed();
        match key {
            KeyCode::Char('q') => return Some(Request::Quit),
            KeyCode::Esc if self.page == Page::List => return Some(Request::Quit),
            KeyCode::Esc => self.turn_to(Page::List),
            KeyCode::Char('g') => self.turn_to(Page::Tree),
            KeyCode::Char('d') => self.turn_to(Page::Details(0)),
            KeyCode::Up | KeyCode::Char('k') => self.go(-1),
            KeyCode::Down | KeyCode::Char('j') => self.go(1),
            KeyCode::PageUp => self.go(-page),
            KeyCode::PageDown => self.go(page),
            KeyCode::Home => self.go(isize::MIN),
            KeyCode::End => self.go(isize::MAX),
            KeyCode::Char('n') | KeyCode::Tab => {
                if matches!(self.page, Page::Diff(_)) {
                    self.turn_to(Page::List);
                }
                let (here, count) = (self.position(), self.places.len());
                let needs = |&at: &usize| self.overview.rows[self.places[at].row].entry.attention;
                self.choose((1..=count).map(|ahead| (here + ahead) % count).find(needs)?);
            }
            KeyCode::Enter => return self.act("enter"),
            KeyCode::Char(letter) => return self.act(&letter.to_string()),
            _ => {}
        }
        None
    }

    fn act(&mut self, key: &str) -> Option<Request> {
        let item = self.item()?;
        let (_, verb) = offers(item).into_iter().find(|offer| offer.0 == key)?;
        let lane = item.entry.lane.clone();
        self.mode = match verb {
            "pane" => {
                let (socket, pane) = item.socket.clone().zip(item.entry.pane.clone())?;
                return Some(Request::Jump { socket, pane });
            }
            _ if self.running.iter().any(|command| command.lane == lane) => return None,
            "send" | "reject" => Mode::Writing { verb, lane },
            "diff" => {
                let args = [verb, &lane].map(String::from).into();
                let command = Command { name: format!("diff {lane}"), args, lane };
                self.running.push(command.clone());
                return Some(Request::Run(command));
            }
            "accept" => {
                let args = ["merge", "--accept", &lane].map(String::from).into();
                Mode::Confirming(Command { name: format!("merge {lane} as it is"), args, lane })
            }
            "approve" => {
                let board = format!("--board={}", self.overview.report.board);
                let (plan, name) = (format!("--plan={}", item.entry.plan), &item.approvals[0]);
                let args = [verb, &board, &plan, "--", name].map(String::from).into();
                Mode::Confirming(Command { name: format!("approve “{name}”"), args, lane })
            }
            _ => {
                let args = [verb, &lane].map(String::from).into();
                Mode::Confirming(Command { name: format!("{verb} {lane}"), args, lane })
            }
        };
        None
    }
}

#[cfg(test)]
mod tests;
