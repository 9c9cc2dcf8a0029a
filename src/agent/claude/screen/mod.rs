//! Reading Claude Code's screen. Only a recognised input box counts as one; new releases add dialogs all the time.

use vte::ansi::{Attr, Color, Handler, NamedColor, Processor};

use crate::lane::Input;

#[derive(Clone, Debug, PartialEq)]
pub struct Screen {
    pub input: Input,
    /// What shows that a turn is running.
    pub activity: Option<&'static str>,
    pub background_shell: bool,
    /// What is above the box, or all of it if there is none.
    above: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    symbol: char,
    faint: bool,
    reverse: bool,
    coloured: bool,
}

/// herdr sends finished lines, so no grid is needed. One would cut long runs of combining marks.
#[derive(Default)]
struct Page {
    lines: Vec<Vec<Cell>>,
    line: Vec<Cell>,
    pen: Cell,
}

impl Handler for Page {
    fn input(&mut self, symbol: char) {
        if !symbol.is_control() {
            self.line.push(Cell { symbol, ..self.pen });
        }
    }

    fn linefeed(&mut self) {
        self.lines.push(std::mem::take(&mut self.line));
    }

    fn terminal_attribute(&mut self, attribute: Attr) {
        let pen = &mut self.pen;
        match attribute {
            Attr::Reset => *pen = Cell::default(),
            Attr::Dim => pen.faint = true,
            Attr::CancelBoldDim => pen.faint = false,
            Attr::Reverse => pen.reverse = true,
            Attr::CancelReverse => pen.reverse = false,
            Attr::Foreground(colour) => {
                pen.coloured = colour != Color::Named(NamedColor::Foreground)
            }
            _ => {}
        }
    }
}

fn cells(ansi: &str) -> Vec<Vec<Cell>> {
    let (mut parser, mut page) = (<Processor>::new(), Page::default());
    parser.advance(&mut page, ansi.as_bytes());
    // The parser holds back the text of a synchronised update that has not ended.
    parser.stop_sync(&mut page);
    page.linefeed();
    page.lines
}

fn is_rule(line: &str) -> bool {
    line.starts_with("──") && line.ends_with('─')
}

/// A footer that names the keys of a dialog, or a selected option.
fn asks(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    line.starts_with("❯ ")
        || ["enter to ", "esc to ", "(y/n)"]
            .iter()
            .any(|keys| line.replace("esc to interrupt", "").contains(keys))
}

/// The list of agents, with the main chat not chosen: the box then belongs to a subagent.
fn in_subagent(line: &str) -> bool {
    line.trim().starts_with("◯ main")
}

fn content(lines: &[Vec<Cell>]) -> Input {
    let cells: Vec<Cell> = lines
        .iter()
        .flat_map(|line| {
            line.iter().skip(2).copied().chain([Cell { symbol: '\n', ..Cell::default() }])
        })
        .collect();
    // The cursor hides that the first letter of a placeholder is faint.
    let placeholder = matches!(cells[..], [first, second, ..] if first.reverse && second.faint);
    let typed: Vec<&Cell> =
        cells.iter().skip(usize::from(placeholder)).filter(|cell| !cell.faint).collect();
    let text: String = typed.iter().map(|cell| cell.symbol).collect();
    let blank_draft = cells.iter().skip(1).any(|cell| cell.reverse);
    if text.trim().is_empty() && !blank_draft {
        return Input::Empty;
    }
    let mut after_command = typed.iter().skip_while(|cell| !cell.symbol.is_whitespace());
    let hinted = text.starts_with('/')
        && after_command.all(|cell| cell.coloured || cell.symbol.is_whitespace());
    Input::Draft { text: text.trim_end().into(), hinted }
}

impl Screen {
    pub fn read(ansi: &str) -> Self {
        let cells = cells(ansi);
        let lines: Vec<String> = cells
            .iter()
            .map(|line| {
                line.iter().map(|cell| cell.symbol).collect::<String>().trim_end_matches(' ').into()
            })
            .collect();
        let input_box = |first: usize| {
            let end = first
                + 1
                + lines[first + 1..]
                    .iter()
                    .take_while(|line| line.is_empty() || line.starts_with("  "))
                    .count();
            let prompts =
                lines[first].starts_with("❯\u{a0}") || lines[first].starts_with("!\u{a0}");
            // In a narrow pane the chat's name can leave little of the upper rule.
            (prompts && lines[first - 1].ends_with('─') && is_rule(lines.get(end)?))
                .then_some(first..end)
        };
        let found = (1..lines.len())
            .rev()
            .find_map(input_box)
            .filter(|found| !lines[found.end..].iter().any(|line| asks(line) || in_subagent(line)));
        let Some(found) = found else { return Self::covered(lines) };
        let (above, footer) = (&lines[..found.start - 1], lines[found.end..].join(" "));
        let spinners = || {
            let last = above
                .iter()
                .rev()
                .filter(|line| !line.is_empty())
                .find(|line| !line.starts_with(' '));
            last.filter(|line| line.starts_with(['·', '✢', '✳', '✶', '✻', '✽', '*']))
        };
        let activity = match spinners() {
            Some(line) if line.contains("Compacting") => Some("it is compacting the chat"),
            Some(line) if line.contains("Waiting for") => Some("a background agent is running"),
            Some(line) if line.contains('…') || line.contains("retrying") => {
                Some("the screen shows a running turn")
            }
            _ => footer.contains("esc to interrupt").then_some("the screen shows a running turn"),
        };
        let words: Vec<&str> = footer.split_whitespace().collect();
        let counts_shells =
            |pair: &[&str]| pair[0].parse::<u32>().is_ok() && matches!(pair[1], "shell" | "shells");
        // A narrow pane cuts the footer, but not the line that closes the turn.
        let closing = || {
            spinners().is_some()
                && above
                    .iter()
                    .rev()
                    .filter(|line| !line.is_empty())
                    .take(3)
                    .any(|line| line.contains("shell still"))
        };
        let background_shell = words.windows(2).any(counts_shells)
            || (footer.trim_end().ends_with(|end: char| end.is_ascii_digit()) && closing());
        let input = match lines[found.start].starts_with('!') {
            true => Input::Draft { text: lines[found.start].clone(), hinted: false },
            false => content(&cells[found]),
        };
        Self { input, activity, background_shell, above: above.to_vec() }
    }

    fn covered(lines: Vec<String>) -> Self {
        let worded: Vec<&str> = lines
            .iter()
            .map(|line| line.trim())
            .filter(|line| line.contains(char::is_alphanumeric))
            .collect();
        let last = &worded[worded.len().saturating_sub(9)..];
        let dialog = last.iter().rev().take(3).any(|line| !line.starts_with('❯') && asks(line));
        Self {
            input: Input::Covered { lines: last.join("\n"), dialog },
            activity: None,
            background_shell: false,
            above: lines,
        }
    }

    /// How often `line` stands in the chat as a submitted or queued prompt.
    pub fn echoes(&self, line: &str) -> usize {
        let wanted: String = line.split_whitespace().collect();
        let echoes = |at: &usize| {
            let Some(first) = self.above[*at].strip_prefix("❯ ") else { return false };
            let wrapped = self.above[at + 1..]
                .iter()
                .map_while(|line| line.strip_prefix("  "))
                .take_while(|line| !line.starts_with('⎿'));
            let mut shown = String::new();
            [first].into_iter().chain(wrapped).any(|part| {
                shown.extend(part.split_whitespace());
                shown == wanted
            })
        };
        (0..self.above.len()).filter(echoes).count()
    }

    /// How often Claude Code has said that it does not know the command in `line`.
    pub fn refusals(&self, line: &str) -> usize {
        let Some(command) = line.split(' ').next().filter(|word| word.starts_with('/')) else {
            return 0;
        };
        let names_it = |rest: &str| {
            rest.split_whitespace().next().is_some_and(|word| word.trim_end_matches('.') == command)
        };
        self.above
            .iter()
            .filter(|line| {
                line.split_once("Unknown command: ").is_some_and(|(_, rest)| names_it(rest))
            })
            .count()
    }
}

#[cfg(test)]
mod tests;
