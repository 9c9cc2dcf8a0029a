use super::*;
use crate::document::{Headings, Source};

const BASE: &str = "### Phase 1: A\n- [ ] a\n- [ ] b\n- [ ] same\n- [ ] same\n\
    ### Phase 2: B\n- [ ] c → P3\n## Documentation\n- [ ] docs\n\
    ## 3 — End\n| # | Task | Status |\n|-|-|-|\n| 3.1 | d | ⬜ |\n| 3.2 | e | ⬜ |\n";

fn parse(text: &str) -> Plan {
    Plan::parse(Source::new("p.md", text), &Headings::default())
}

type Edits<'a> = &'a [(&'a str, &'a str)];

fn with(edits: Edits) -> String {
    edits.iter().fold(BASE.into(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replacen(from, to, 1)
    })
}

/// Merges where only our side may have changed more than ticks and arrows.
fn merge(ours: Edits, theirs: Edits) -> Option<String> {
    let (ours, theirs) = (parse(&with(ours)), parse(&with(theirs)));
    assert_eq!(blank(&theirs), blank(&parse(BASE)));
    restore(&parse(&blank(&ours)), Some(&parse(BASE)), &ours, &theirs)
}

#[test]
fn both_sides_keep_their_ticks_as_written() {
    let ours: Edits = &[("[ ] a", "[X] a"), ("d | ⬜", "d | ✅"), ("[ ] same", "[x] same")];
    let theirs: Edits = &[("] b", "] b  -> **p2**"), ("[ ] c", "[x] c"), ("| e |", "| e → P1 |")];
    assert_eq!(merge(ours, theirs), Some(with(&[ours, theirs].concat())));
}

#[test]
fn a_new_last_phase_does_not_lose_a_documentation_tick() {
    let ours: Edits = &[("e | ⬜ |\n", "e | ⬜ |\n### Phase 4: C\n- [x] f\n")];
    let theirs: Edits = &[("[ ] docs", "[x] docs"), (" → P3", "")];
    assert_eq!(merge(ours, theirs), Some(with(&[ours, theirs].concat())));
}

#[test]
fn disagreement_and_lost_boxes_are_refused() {
    assert_eq!(merge(&[("] a", "] a → P2")], &[("] a", "] a → P3")]), None);
    assert_eq!(merge(&[("] a", "] a → P2")], &[("[ ] a", "[x] a")]), None);
    assert_eq!(merge(&[("] a", "] reworded")], &[("[ ] a", "[x] a")]), None);
    assert_eq!(merge(&[("- [ ] same\n", "")], &[("[ ] same", "[x] same")]), None);
}

#[test]
fn changes_name_the_phase_that_the_box_counted_for() {
    let changes = |edits| {
        let changes = changed(&parse(BASE), &parse(&with(edits)));
        changes.into_iter().map(|c| (c.owner.to_string(), c.line, c.kind)).collect::<Vec<_>>()
    };
    let moved = |id| ChangeKind::Moved(PhaseId::parse(id).unwrap());
    assert_eq!(changes(&[("[ ] c", "[x] c")]), [("3".into(), 7, ChangeKind::Ticked)]);
    assert_eq!(changes(&[("] b", "] b → P2")]), [("1".into(), 3, moved("2"))]);
    assert_eq!(changes(&[(" → P3", "")]), [("3".into(), 7, moved("2"))]);
    assert_eq!(changes(&[("- [ ] b\n", "")]), [("1".into(), 3, ChangeKind::Removed)]);
    assert_eq!(changes(&[("] b", "] reworded")]), []);
    assert_eq!(changes(&[("[ ] b", "[x] reworded")]), [("1".into(), 3, ChangeKind::Ticked)]);
    let back = changed(&parse(&with(&[("[ ] a", "[x] a")])), &parse(BASE));
    assert_eq!(back[0].kind, ChangeKind::Unticked);
}
