use super::*;

const EN: &str = include_str!("../../../fixtures/shop/en/docs/plans/2027-01-02-shop.md");
const DE: &str = include_str!("../../../fixtures/shop/de/docs/plans/2027-01-02-shop.md");

fn parse(text: &str) -> Plan {
    Plan::parse(Source::new("p.md", text), &Headings::default())
}

fn id(text: &str) -> PhaseId {
    PhaseId::parse(text).unwrap()
}

/// Every problem's code and line, with the phase that it sticks to.
fn problems(plan: &Plan) -> Vec<String> {
    let own = plan
        .phases
        .iter()
        .flat_map(|phase| phase.problems.iter().map(|problem| (phase.id.as_str(), problem)));
    let all = plan.problems.iter().map(|problem| ("plan", problem)).chain(own);
    all.map(|(owner, p)| {
        format!("{owner} {} {}:{}", if p.is_error() { "error" } else { "warning" }, p.code, p.line)
    })
    .collect()
}

fn counts(plan: &Plan) -> Vec<(usize, usize, usize)> {
    plan.phases
        .iter()
        .map(|phase| plan.progress(&phase.id))
        .map(|p| (p.done, p.open, p.moved))
        .collect()
}

#[test]
fn reads_the_shop_in_both_languages() {
    for (text, language, status) in
        [(EN, Language::En, "In Progress"), (DE, Language::De, "In Arbeit")]
    {
        let plan = parse(text);
        assert_eq!(problems(&plan), [""; 0]);
        assert_eq!((plan.language, plan.status.as_deref()), (language, Some(status)));
        assert_eq!(
            counts(&plan),
            [(0, 4, 0), (0, 4, 1), (0, 3, 0), (0, 3, 0), (0, 3, 0), (0, 2, 0), (0, 3, 0)]
        );
        let first = &plan.phases[0];
        assert_eq!(first.model.as_deref(), Some("claude-opus-5"));
        let entry = first.entry.as_ref().unwrap();
        assert_eq!(entry.writes, ["db/orders", "src/model"]);
        assert_eq!(entry.markers, ["Migration"]);
        assert_eq!(
            first.boxes.iter().map(|b| b.in_gate).collect::<Vec<_>>(),
            [false, false, true, true]
        );
        assert!(first.has_gate && !first.gate_waived);
        assert!(plan.phases[5].gate_waived && !plan.phases[5].has_gate);
        assert_eq!(plan.phase(&id("3")).unwrap().entry.as_ref().unwrap().needs.len(), 2);
        assert_eq!(plan.phases[6].entry, None);
    }
}

/// Everything that scheduling reads, without positions and wording.
fn meaning(plan: &Plan) -> String {
    let phase = |phase: &Phase| {
        let entry = phase.entry.as_ref().map(|entry| (&entry.needs, &entry.writes, &entry.markers));
        format!("{:?}", (&phase.id, &phase.model, entry, phase.has_gate, phase.gate_waived))
    };
    let phases: Vec<_> = plan.phases.iter().map(phase).collect();
    format!("{:?}", (phases, counts(plan), problems(plan), plan.language)).to_lowercase()
}

#[test]
fn reads_the_same_however_it_is_typed_and_saved() {
    for clean in [EN, DE].map(|text| text.replacen("[ ]", "[x]", 3)) {
        for (at, text) in [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', "  \n"),
            format!("\u{feff}{clean}"),
            clean.to_uppercase(),
            clean.to_lowercase(),
            clean.replace('—', "-"),
            clean.replace('—', "–"),
            clean.replace('→', "->"),
            clean.replace("- [", "* ["),
            clean.replace("- [", "1. ["),
            clean.replace("- [ ]", "    - []"),
            clean.replace("- [ ]", "\t+ [\u{a0}]"),
            clean.replace('⬜', "⬜\u{fe0f}"),
            clean.replace("### Phase", "## **Phase**"),
            clean.replace("## 7 —", "## 7."),
            clean.replace("## 7 —", "## Phase 7:"),
            clean.replace("\n| ", "\n").replace(" |\n", "\n").replace("\n# |", "\nNr. |"),
            clean.replace("\n\n", "\n"),
            clean.replace("\n| 3 —", "\n\n| 3 —"),
            clean.replace("**Review", "### Review"),
            clean.replace('`', ""),
        ]
        .iter()
        .enumerate()
        {
            let plan =
                Plan::parse(Source::decode("p.md", text.as_bytes()).unwrap(), &Headings::default());
            assert_eq!(meaning(&plan), meaning(&parse(&clean)), "variant {at}");
        }
    }
}

#[test]
fn fences_and_comments_hold_no_boxes() {
    let plan = parse(
        "### Phase 1: A\n- [x] a <!-- → P9 -->\n  ```md\n  - [ ] no\n  ```\n~~~\n### Phase 2\n- [ ] no\n~~~\n\
         <!--\n- [ ] no\n\n- [ ] no\n-->\n<!-- - [ ] no -->\n\n    # a comment in code\n\n\
         - [x](link.md)\n- [1] source\n<details>\n- [x] b\n</details>\n",
    );
    assert_eq!((counts(&plan), problems(&plan)), (vec![(2, 0, 0)], vec![]));
    for opener in ["```", "<!--"] {
        let plan = parse(&format!("### Phase 1: A\n- [x] a\n\n{opener}\n- [ ] hidden\n"));
        assert_eq!(problems(&plan), ["plan error unclosed:4"]);
    }
}

#[test]
fn only_an_arrow_at_the_end_moves_a_box() {
    for (text, moved, stray) in [
        ("a → P2", true, false),
        ("a->phase 2.", true, false),
        ("a **→ P2** <!-- later -->", true, false),
        ("a (→ P2)", true, false),
        ("a → P3 → P2", true, false),
        ("→ P2 a", false, true),
        ("a (see → P2)", false, true),
        ("a\n  b → P2", false, true),
        ("a `x -> p2`", false, false),
        ("bump 1 → 2", false, false),
    ] {
        let plan = parse(&format!("### Phase 1\n- [ ] {text}\n### Phase 2\n- [x] z\n"));
        let checkbox = &plan.phases[0].boxes[0];
        assert_eq!((checkbox.moved_to.is_some(), checkbox.stray_arrow), (moved, stray), "{text}");
        assert_eq!((plan.is_done(&id("1")), plan.is_done(&id("2"))), (moved, !moved), "{text}");
        assert!(!moved || checkbox.text == "a", "{text}");
    }
}

#[test]
fn a_ticked_box_with_an_arrow_is_done_for_its_target() {
    let plan = parse("### Phase 1\n- [x] a → P2\n### Phase 2\n");
    assert_eq!((counts(&plan), problems(&plan)), (vec![(0, 0, 1), (1, 0, 0)], vec![]));
}

#[test]
fn a_fault_sticks_to_its_phase() {
    let plan = parse(
        "### Phase 1\n- [ ] a → P1\n- [ ] b → P9\n### Phase 2\n### Phase 3\n- [x] c\n### Phase 3\n- [ ] d\n\
         ### Phase 4\n- [BLOCKED] e\n## Risks\n- [ ] f\n### Phase 4 risks\n## 2027 — Outlook\n\
         ## N — Docs\n| # | Task | Status |\n|-|-|-|\n| N.1 | g | ⬜ |\n",
    );
    assert_eq!(
        problems(&plan),
        [
            "plan warning box-outside-phase:12",
            "plan warning literal-n:15",
            "1 error bad-move:2",
            "1 error bad-move:3",
            "2 error no-boxes:4",
            "3 error repeated-phase:7",
            "4 warning odd-mark:10"
        ]
    );
    assert!(plan.phases.iter().all(|phase| !plan.is_done(&phase.id)));
    assert_eq!(problems(&parse("# Notes\n")), ["plan error no-phases:1"]);
}

#[test]
fn a_closing_row_is_open_unless_ticked() {
    let plan = parse(
        "## 1 — End\n| Status | # | Task |\n|-|-|-|\n| ✅ done | 1.1 | `a|b` |\n| 🟡 | 1.2 | c |\n| | 1.3 | d |\n",
    );
    assert_eq!(counts(&plan), [(1, 2, 0)]);
    let texts: Vec<_> = plan.phases[0].boxes.iter().map(|checkbox| &checkbox.text).collect();
    assert_eq!(texts, ["`a|b`", "c", "d"]);
    let comparison = parse("### Phase 1\n| Tool | Status |\n|-|-|\n| a | ✅ |\n");
    assert_eq!(problems(&comparison), ["1 error no-boxes:1"]);
}

fn with_table(table: &str) -> Plan {
    parse(&format!(
        "## Dependencies and parallelization\n{table}\n### Phase 1\n- [ ] a\n### Phase 2\n- [ ] b\n"
    ))
}

#[test]
fn tables_are_read_by_their_headers() {
    let plan = with_table(
        "| Schreibt | **Abhängig von** | Phase | Modell |\n|-|-|-|-|\n| a/ | User: go | 1–2 | Opus |",
    );
    let entry = plan.phases[1].entry.as_ref().unwrap();
    assert_eq!(
        (&entry.needs[..], &entry.writes[..]),
        (&[Need::Approval("User: go".into())][..], &["a".to_string()][..])
    );
    assert_eq!(plan.phases[1].model.as_deref(), Some("opus"));

    let head = "| Phase | Depends on | Writes |\n|-|-|-|\n";
    for (rows, expected) in [
        ("| 2 | soon | a |", "2 error bad-dependency:4"),
        ("| 2 | 1 | TBD |", "2 error bad-writes:4"),
        ("| 2 | 1 | ../a |", "2 error bad-writes:4"),
        ("| 2 | 1 a |", "2 error short-row:4"),
        ("| 2 | 1 | a | b |", "2 error long-row:4"),
        ("| 2 | 1 | a |\n| 2 | – | b |", "2 error repeated-entry:5"),
        ("| 9 | 1 | a |", "plan warning unknown-phase:4"),
        ("| Docs | 1 | a |", "plan error bad-phases:4"),
    ] {
        assert_eq!(problems(&with_table(&format!("{head}{rows}")))[0], expected);
    }
    let plan = with_table("| Phase | Prerequisite | Writes |\n|-|-|-|\n| 2 | 1 | a |");
    assert_eq!(problems(&plan)[0], "plan error missing-column:2");
    let plan = with_table("| Phase | Depends on |\n|-|-|\n| 2 | 1 |");
    assert_eq!(plan.phases[1].entry.as_ref().unwrap().writes, ["**"]);
}

#[test]
fn written_paths_are_normalised() {
    for (cell, expected) in [
        ("— (reads only)", ""),
        ("`./a//b/`, /c<br>d\\e", "a/b|c|d/e"),
        ("`a/` `b/` and `Makefile` (new, see c/)", "a|b|Makefile"),
        ("**`a/**`**, **b/c**, **/*.rs", "a/**|b/c|**/*.rs"),
        ("`app/(shop)/[id]/page.tsx`, app/[id]", "app/(shop)/[id]/page.tsx|app/[id]"),
        ("`src/{a,b}/`, __init__.py", "src/{a,b}|__init__.py"),
        ("Makefile and src/", "Makefile|src"),
        ("`src/` and Makefile", "src|Makefile"),
        ("`src/` and its tests", "src"),
        ("translation files", "translation files"),
        ("`.`", "**"),
    ] {
        assert_eq!(claims::writes(cell).unwrap().join("|"), expected, "{cell}");
    }
}

#[test]
fn ranges_follow_the_document() {
    let plan = parse("### Phase 2\n- [ ] a\n### Phase 1.10\n- [ ] a\n### Phase 2a\n- [ ] a\n");
    assert_eq!(
        plan.pick(&Pick::Range(id("2"), id("2a"))).unwrap(),
        [id("2"), id("1.10"), id("2a")]
    );
    assert!(plan.pick(&Pick::Range(id("1.10"), id("2"))).unwrap_err().contains("write `2–1.10`"));
    assert!(plan.pick(&Pick::One(id("1.1"))).unwrap_err().starts_with("p.md has no phase 1.1;"));
}

#[test]
fn a_projects_own_words_are_recognised() {
    let own = |word: &str| Some(word.to_string());
    let headings = Headings {
        phase: own("Étape"),
        depends_on: own("Dépend de"),
        documentation: own("Manuel"),
        ..Headings::default()
    };
    let text = EN
        .replace("Phase", "ÉTAPE")
        .replace("Depends on", "Dépend de")
        .replace("## Documentation", "## Manuel");
    assert_eq!(meaning(&Plan::parse(Source::new("p.md", text), &headings)), meaning(&parse(EN)));
    assert_eq!(headings.word(Heading::Phase, Language::De), "Étape");
    assert_eq!(headings.word(Heading::Writes, Language::De), "Schreibt");
}

#[test]
fn too_many_phases_are_refused() {
    let text: String = (0..=MAX_PHASES).map(|id| format!("### Phase {id}\n")).collect();
    assert_eq!(problems(&parse(&text)), ["plan error too-large:10001"]);
}
