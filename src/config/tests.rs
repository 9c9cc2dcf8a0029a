use super::*;

fn parse(text: &str) -> Result<(Config, Vec<Problem>), Problem> {
    Config::parse(&Source::new(FILE, text))
}

#[test]
fn nothing_set_is_the_default() {
    for text in
        ["", "\n", "# later\n", "---\n", "{}", "base:\nagent:\nplans: { language: null }\ngate: ~"]
    {
        assert_eq!(parse(text), Ok((Config::default(), Vec::new())), "{text:?}");
    }
}

#[test]
fn values_as_people_type_them() {
    let text = "Merge: AUTO\r\nsquash: yes\r\nmaxLanes: '2'\r\nports: 5000 – 5010\r\ngate: npm test\r\n\
        setup: [a, true]\r\ndisposable: ./out/\r\nhandover: { at_tokens: 90_000 }\r\n\
        agent: { permission_mode: accept-edits, args: [--max-turns, 5] }\r\n\
        plans: { language: Deutsch, directory: ./plans/ }\r\nheadings: { depends_on: Braucht }\r\n";
    let (config, warnings) = parse(text).unwrap();
    let mut expected = Config {
        merge: Merge::Auto,
        squash: true,
        max_lanes: 2,
        ports: 5000..=5010,
        gate: vec!["npm test".into()],
        setup: vec!["a".into(), "true".into()],
        disposable: vec!["out".into()],
        ..Config::default()
    };
    expected.handover.at_tokens = 90_000;
    expected.agent.permission_mode = Some("acceptEdits".into());
    expected.agent.args = vec!["--max-turns".into(), "5".into()];
    (expected.plans.language, expected.plans.directory) = (Language::De, "plans".into());
    expected.headings.depends_on = Some("Braucht".into());
    assert_eq!((config, warnings), (expected, Vec::new()));
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest_known_one() {
    let (_, warnings) = parse("# gates: x\nagent:\n  comand: x\ngates: x\nat_tokens: 1\n").unwrap();
    let found: Vec<_> = warnings
        .iter()
        .map(|w| (w.line, w.is_error(), w.message.rsplit(" is ").next().unwrap()))
        .collect();
    assert_eq!(
        found,
        [
            (3, false, "`agent.command`"),
            (4, false, "`gate`"),
            (5, false, "`at_tokens`, indented under `handover:`")
        ]
    );
}

#[test]
fn a_bad_value_is_an_error_at_its_line() {
    for bad in [
        "merge: always",
        "max_lanes: 0",
        "max_lanes: -1",
        "ports: 5000-4000",
        "ports: 1-70000",
        "base: 1.10",
        "base: --force",
        "gate: [echo a: b]",
        "gate_timeout_s: 1h",
        "agent: claude",
        "disposable: [..]",
        "disposable: .",
        "plans: { language: fr }",
        "models: { plan: -x }",
        "SQUASH: no",
        "setup: a: b",
    ] {
        let problem = parse(&format!("squash: true\n\n{bad}\n")).unwrap_err();
        assert_eq!((problem.line, problem.code), (3, "bad-config"), "{bad}");
    }
    assert!(parse("- a").is_err());
}

#[test]
fn what_looks_like_a_space_is_named() {
    for (text, cause) in [
        ("agent:\n\targs: []", "not tabs"),
        ("base: x\nmerge:\u{a0}auto\nsquash: no", "no-break space"),
    ] {
        let problem = Config::parse(&Source::new(FILE, text)).unwrap_err();
        assert!(problem.message.contains(cause), "{problem}");
    }
}
