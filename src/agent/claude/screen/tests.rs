//! The screens in `fixtures/screens` were recorded from Claude Code 2.1.358 in herdr 0.8.2.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/screens");

fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("{FOLDER}/{name}.ansi")).unwrap()
}

fn summary(screen: &Screen) -> String {
    let input = match &screen.input {
        Input::Empty => "empty".into(),
        Input::Draft { text, .. } => format!("draft {text:?}"),
        Input::Covered { dialog: true, .. } => "dialog".into(),
        Input::Covered { .. } => "covered".into(),
    };
    let shell = screen.background_shell.then_some("shell");
    [Some(input.as_str()), screen.activity, shell]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn every_recorded_screen_is_read_as_what_it_is() {
    let mut names: Vec<String> = std::fs::read_dir(FOLDER)
        .unwrap()
        .map(|file| file.unwrap().path().file_stem().unwrap().to_string_lossy().into())
        .collect();
    names.sort();
    let line = |name: &String| format!("{name}: {}\n", summary(&Screen::read(&recorded(name))));
    insta::assert_snapshot!(names.iter().map(line).collect::<String>(), @r#"
    add-dir-dialog: dialog
    after-kill: covered
    after-restart: empty
    after-restart-empty-session: empty
    after-restart-model-restored: empty
    agents-view: dialog
    api-400: empty
    api-429-final: empty
    api-429-retrying: empty, the screen shows a running turn
    api-529-final: empty
    api-529-gave-up: empty
    ask-user-question: dialog
    ask-user-question-named-session: dialog
    auto-mode-dialog: dialog
    background-agent: empty, a background agent is running
    background-shell: empty, shell
    background-shell-after-clear: empty, shell
    background-shell-with-draft: draft "draft", shell
    clear-sent-into-auto-dialog: dialog
    clear-sent-into-model-picker: empty
    dialog-config: dialog
    dialog-help: dialog
    dialog-history-search: dialog
    dialog-model: dialog
    dialog-permissions: dialog
    dialog-resume: dialog
    dialog-rewind: dialog
    dialog-tasks: dialog
    dialog-transcript-view: covered
    dialog-usage: dialog
    draft: draft "my half typed"
    draft-after-clear: draft "one\ntwo"
    draft-after-next-prompt: draft "one\ntwo"
    draft-bash-mode: draft "!\u{a0}"
    draft-cursor-at-start: draft "abc"
    draft-multiline: draft "one\ntwo"
    draft-paste-placeholder: draft "[Pasted text #6 +20 lines]"
    draft-stashed: empty
    empty-after-turn: empty
    external-import: dialog
    fresh-empty: empty
    fresh-with-statusline: empty
    interrupted: draft "slow"
    manual-mode: empty
    mcp-approval: dialog
    named-session: empty
    narrow-agents-view: covered
    narrow-background-shell: empty, shell
    narrow-draft: draft "ask a question that is\ntoo long for one line"
    narrow-empty: empty
    narrow-question: dialog
    narrow-working: empty, the screen shows a running turn
    permission-prompt: dialog
    placeholder-after-error: empty
    plan-approval: dialog
    prompt-bslash: draft "ends with"
    prompt-emoji: draft "done 😄"
    prompt-suggestion: empty
    queued: empty, the screen shows a running turn
    queued-clear: empty, the screen shows a running turn
    queued-clear-multistep: empty
    rc-ate-first-char: covered
    send-input-into-permission-prompt: dialog
    stop-hook-block: empty
    subagent-list: covered
    subagent-view: dialog
    trust-dialog: dialog
    unknown-skill: empty
    vim-insert: empty
    vim-normal: empty
    working: empty, the screen shows a running turn
    "#);
}

#[test]
fn a_menu_with_an_unknown_footer_is_no_input_box() {
    let rule = "─".repeat(40);
    for menu in [
        format!("{rule}\n Use the new thing?\n ❯ Allow\n   Deny\n{rule}\n tap return to pick"),
        format!("{rule}\n❯ Allow\n  Deny\n{rule}\n"),
        format!("{}\n Use it?\n ❯ Allow\n   Deny", recorded("fresh-empty")),
    ] {
        assert!(matches!(Screen::read(&menu).input, Input::Covered { .. }), "{menu}");
    }
}

#[test]
fn compaction_is_work() {
    let rule = "─".repeat(40);
    let screen =
        format!("✻ Compacting conversation… (12s)\n\n{rule}\n❯\u{a0}\x1b[7m \x1b[0m\n{rule}\n");
    assert_eq!(summary(&Screen::read(&screen)), "empty, it is compacting the chat");
}

#[test]
fn a_prompt_is_counted_when_submitted_queued_or_refused() {
    assert_eq!(Screen::read(&recorded("background-agent")).echoes("subag"), 1);
    assert_eq!(Screen::read(&recorded("background-agent")).echoes("sub"), 0);
    assert_eq!(Screen::read(&recorded("queued-clear")).echoes("/clear"), 1);
    assert_eq!(Screen::read(&recorded("unknown-skill")).refusals("/orchestrate board.md"), 1);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_screen_panics_the_reader(screen in "(\x1b|\\[|\\]|[0-9;:]{1,4}|m|\x07|\n|──|❯\u{a0}|❯ |!\u{a0}|  |⎿|\\PC){0,60}") {
        let read = Screen::read(&screen);
        prop_assert!(read.input != Input::Empty || screen.contains("❯"));
        prop_assert!(read.echoes("x") + read.refusals("/x") <= 60);
    }

    /// A pane that is too short shows only the end of a dialog.
    #[test]
    fn no_part_of_a_dialog_is_an_empty_box(
        name in proptest::sample::select(&["permission-prompt", "ask-user-question", "dialog-model", "trust-dialog", "plan-approval", "dialog-history-search"]),
        from in 0..40_usize,
        lines in 1..40_usize,
    ) {
        let part = recorded(name).lines().skip(from).take(lines).collect::<Vec<_>>().join("\n");
        prop_assert_ne!(Screen::read(&part).input, Input::Empty);
    }
}
