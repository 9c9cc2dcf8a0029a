//! Reading Claude Code's screen. Only a recognised input box counts as one; new releases add dialogs all the time.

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

impl Cell {
    fn style(&mut self, parameters: &str) {
        let mut codes = parameters.split(';');
        while let Some(code) = codes.next() {
            match code.split(':').next().and_then(|number| number.parse::<u8>().ok()).unwrap_or(0) {
                0 => *self = Self::default(),
                2 => self.faint = true,
                22 => self.faint = false,
                7 => self.reverse = true,
                27 => self.reverse = false,
                30..=37 | 90..=97 => self.coloured = true,
                39 => self.coloured = false,
                layer @ (38 | 48 | 58) => {
                    self.coloured |= layer == 38;
                    // The colour's own numbers are no styles.
                    if !code.contains(':') {
                        let more = if codes.next() == Some("2") { 2 } else { 0 };
                        codes.nth(more);
                    }
                }
                _ => {}
            }
        }
    }
}

fn cells(ansi: &str) -> Vec<Vec<Cell>> {
    let (mut lines, mut line, mut pen, mut symbols) =
        (Vec::new(), Vec::new(), Cell::default(), ansi.chars());
    while let Some(symbol) = symbols.next() {
        match symbol {
            '\n' => lines.push(std::mem::take(&mut line)),
            '\x1b' => {
                let rest = symbols.as_str();
                let end = match rest.as_bytes().first() {
                    Some(b'[') => rest[1..].find(|c| ('@'..='~').contains(&c)).map(|end| end + 2),
                    Some(b']') => rest
                        .find(['\x07', '\x1b'])
                        .map(|end| end + usize::from(rest[end..].starts_with('\x07'))),
                    _ => rest.chars().next().map(char::len_utf8),
                };
                let (sequence, rest) = rest.split_at(end.unwrap_or(rest.len()));
                if let Some(parameters) =
                    sequence.strip_prefix('[').and_then(|inner| inner.strip_suffix('m'))
                {
                    pen.style(parameters);
                }
                symbols = rest.chars();
            }
            symbol if symbol.is_control() => {}
            symbol => line.push(Cell { symbol, ..pen }),
        }
    }
    lines.push(line);
    lines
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
