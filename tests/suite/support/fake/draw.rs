//! The fake Claude Code's screen, in the bytes that herdr's ANSI read gives for the real one.

use super::ui::{Dialog, Ui};
use crate::support::{items, text};

const WIDTH: usize = 93;
pub const PROMPT: &str = "❯\u{a0}";
pub const EMPTY_CURSOR: &str = "\x1b[0m\x1b[7m \x1b[0m";

const GREY: &str = "38;2;168;168;168";
const BLUE: &str = "38;2;177;185;249";
const WHITE: &str = "38;2;255;255;255";

fn styled(style: &str, text: &str) -> String {
    format!("\x1b[0m\x1b[{style}m{text}\x1b[0m")
}

pub fn banner(model: &str, folder: &str) -> Vec<String> {
    vec![
        format!(" ▐▛███▛█   {}{}", styled("1", "Claude Code "), styled(GREY, "v2.1.358")),
        format!("▝▜██████▀  {}", styled(GREY, &format!("{model} · API Usage Billing"))),
        format!(" ▝▝   ▝▝   {}\n", styled(GREY, folder)),
    ]
}

/// A submitted prompt. Unlike the box, it has a plain space after the mark.
pub fn echo(prompt: &str) -> String {
    let shade = "\x1b[48;2;50;50;50m";
    format!(
        "\x1b[0m\x1b[{GREY}m{shade}❯ \x1b[0m\x1b[{WHITE}m{shade}{}\x1b[0m\n",
        wrap(prompt.trim_matches('\n'))
    )
}

pub fn said(message: &str) -> String {
    format!("{}{}\n", styled(WHITE, "● "), wrap(message))
}

pub fn notice(message: &str) -> String {
    format!("{}{}\n", styled("38;2;255;193;7", "∷ "), styled("3", &wrap(message)))
}

/// Breaks at spaces, or inside a word that is longer than a line, and indents what follows.
fn wrap(text: &str) -> String {
    let room = WIDTH - 4;
    let mut rows = Vec::new();
    for mut line in text.split('\n') {
        while let Some((end, _)) = line.char_indices().nth(room) {
            let (row, rest) = line[..end]
                .rfind(' ')
                .map_or(line.split_at(end), |at| (&line[..at], &line[at + 1..]));
            rows.push(row);
            line = rest;
        }
        rows.push(line);
    }
    rows.join("\n  ")
}

pub fn screen(ui: &Ui) -> String {
    let mut lines = ui.history.clone();
    match &ui.dialog {
        Some(dialog) => lines.extend(dialog_lines(dialog, ui.selected)),
        None => lines.extend(box_lines(ui)),
    }
    lines.join("\n")
}

fn box_lines(ui: &Ui) -> Vec<String> {
    let mut lines = Vec::new();
    let mut placeholder = ui.placeholder;
    let mut hint = " (shift+tab to cycle)".to_owned();
    if ui.shells > 0 {
        hint = format!(" · {} shell · ↓ to manage", ui.shells);
    }
    if ui.busy {
        for queued in &ui.queue {
            lines.extend([
                echo(&queued.text).trim_end().into(),
                styled(GREY, "  ⎿  Queued · ctrl+enter to send now\n"),
            ]);
            placeholder = "Press up to edit queued messages";
        }
        lines.push(styled("38;2;215;119;87", "✻ Baking… "));
        hint.push_str(" · esc to interrupt");
    }
    let content = if ui.draft.is_empty() && !placeholder.is_empty() {
        format!("\x1b[0m\x1b[7m{}{}", &placeholder[..1], styled("2", &placeholder[1..]))
    } else {
        // The mark holds the cursor's place while the text is wrapped.
        let mut after = ui.draft.after.chars();
        let cursor = styled("7", &after.next().unwrap_or(' ').to_string());
        wrap(&format!("{}\0{}", ui.draft.before, after.as_str())).replace('\0', &cursor)
    };
    let rule = |label: &str| styled("38;2;136;136;136", &format!("{label:─>WIDTH$}"));
    lines.extend([
        String::new(),
        rule(&ui.title.as_ref().map(|title| format!(" {title} ─")).unwrap_or_default()),
        if ui.busy {
            format!("\x1b[0m\x1b[{GREY}m{PROMPT}\x1b[0m{content}")
        } else {
            format!("{PROMPT}{content}")
        },
        rule(""),
        format!("  {}{}", styled("38;2;175;135;255", "⏵⏵ accept edits on"), styled(GREY, &hint)),
    ]);
    lines
}

fn dialog_lines(dialog: &Dialog, selected: usize) -> Vec<String> {
    let numbered = |labels: &[&str]| {
        labels.iter().zip(1..).map(|(label, number)| format!("{number}. {label}")).collect()
    };
    let (rule, title, body, options, footer): (_, String, String, Vec<String>, _) = match dialog {
        Dialog::Trust(repo, noun) => (
            "─",
            format!("Trust this {noun}?"),
            format!("{repo}\n\n Files here can run code without asking."),
            vec!["No, exit".into(), format!("Yes, I trust this {noun}")],
            "enter to confirm · esc to cancel",
        ),
        Dialog::Model => (
            "▔",
            "Select model".into(),
            "Your pick is the default for new sessions. For other models, use --model.".into(),
            numbered(&["Default (recommended) ✔", "Opus", "Sonnet", "Haiku"]),
            "↑/↓ to navigate · s to use this session only · enter to save · esc to cancel",
        ),
        Dialog::Permission(path) => (
            "─",
            "Create file".into(),
            format!(
                "{path}\n{}\n Do you want to create {}?",
                "╌".repeat(WIDTH),
                path.rsplit('/').next().unwrap()
            ),
            numbered(&["Yes", "Yes, and always allow access for this session (shift+tab)", "No"]),
            "tab to amend · esc to cancel",
        ),
        Dialog::Question(question) => {
            let labels = items(&question["options"]).iter().map(|option| text(&option["label"]));
            (
                "─",
                format!("Ask · {}", text(&question["header"])),
                text(&question["question"]).into(),
                numbered(&labels.chain(["Type something else"]).collect::<Vec<_>>()),
                "↑/↓ to navigate · enter to select · esc to cancel",
            )
        }
    };
    let mut lines = vec![
        styled(BLUE, &rule.repeat(WIDTH)),
        format!(" {}", styled("1", &title)),
        format!(" {body}"),
    ];
    for (at, option) in options.iter().enumerate() {
        lines.push(if at == selected {
            format!(" {}", styled(BLUE, &format!("❯ {option}")))
        } else {
            format!("   {option}")
        });
    }
    lines.push(format!("\n {}", styled(GREY, footer)));
    lines
}
