use super::*;

fn show(pick: &Pick) -> String {
    match pick {
        Pick::One(id) => id.to_string(),
        Pick::Range(from, to) => format!("{from}..{to}"),
        Pick::All => "all".into(),
        Pick::Named(name) => format!("'{name}'"),
    }
}

/// The needs in short; `!` stands for merged.
fn read(cell: &str) -> Result<String, String> {
    let show = |need: &Need| match need {
        Need::Phases { plan, pick, merged } => {
            let plan = plan.as_ref().map(|plan| format!("{plan}#")).unwrap_or_default();
            format!("{plan}{}{}", show(pick), if *merged { "!" } else { "" })
        }
        Need::Lane { name } => format!("@{name}"),
        Need::Approval(text) => format!("<{text}>"),
    };
    Ok(needs(cell, &Headings::default())?.iter().map(show).collect::<Vec<_>>().join(" "))
}

#[test]
fn needs_as_people_type_them() {
    for (cell, expected) in [
        ("", ""),
        ("—", ""),
        ("--", ""),
        ("*Keine*", ""),
        ("– (can start now)", ""),
        ("1", "1"),
        ("1,2; 3 & 4 + 5", "1 2 3 4 5"),
        ("P1 P2 merged", "1! 2!"),
        ("**P2** MERGED", "2!"),
        ("_P2 merged_", "2!"),
        ("`p2a`\u{a0}gemergt.", "2a!"),
        ("P1, P2 merged", "1! 2!"),
        ("Phasen 1 und 2 sind gemergt", "1! 2!"),
        ("P1, P2, and P3 merged", "1! 2! 3!"),
        ("P1–P3 merged", "1..3!"),
        ("1 bis 3", "1..3"),
        ("1.10 - 1.12", "1.10..1.12"),
        ("after P2 merged (PR #1218, see 7)", "2!"),
        ("P2: merged", "2!"),
        ("Phase 1: Schema", "1"),
        ("1 — Cart and checkout, 2 — API", "1 2"),
        ("P1 merged<br>User: mockups", "1! <User: mockups>"),
        ("API merged", "@api"),
        ("lane `api-v2` merged", "@api-v2"),
        ("api, web merged", "@api @web"),
        ("api und P2 gemergt", "@api 2!"),
        ("2027-01-02-shop P2 merged", "2027-01-02-shop#2!"),
        ("2027-01-02-shop P1, P2 merged, P3 merged", "2027-01-02-shop#1! 2027-01-02-shop#2! 3!"),
        ("2027-01-02-shop merged", "2027-01-02-shop#all!"),
        ("[shop](../shop.md) P2 merged", "../shop.md#2!"),
        ("[shop](../shop.md) P2 merged, User: copy", "../shop.md#2! <User: copy>"),
        ("[shop P2](../shop.md) merged", "../shop.md#2!"),
        ("[P2](#phase-2) merged", "2!"),
        ("**User:** mockups (Figma)", "<User: mockups (Figma)>"),
        (
            "User: app (iOS, web), P1 merged (#3), User (Ana): app",
            "<User: app (iOS, web)> 1! <User (Ana): app>",
        ),
        ("1 — 3D viewer, 2 — Viewer in 3D", "1 2"),
        ("1 — see 2", "'1 — see 2'"),
        ("P2 - not merged", "'P2 - not'!"),
        ("User: [mockups](mockups.md)", "<User: mockups>"),
        ("Legal: terms and conditions", "<Legal: terms and conditions>"),
        ("User: mockups and P2 merged", "<User: mockups> 2!"),
        ("User: mockups und Legal: AGB", "<User: mockups> <Legal: AGB>"),
        ("Ops: PR 12 merged", "<Ops: PR 12 merged>"),
    ] {
        assert_eq!(read(cell).as_deref(), Ok(expected), "{cell}");
    }
}

#[test]
fn an_unclear_need_is_never_none() {
    for cell in [
        "?",
        "TBD",
        "#1218",
        "#1218 merged",
        "api",
        "merged",
        "(P2 merged)",
        "P1 or P2",
        "P1/P2",
        "~~P1~~",
        "P1 merged User: mockups",
        "User: mockups P1 merged",
        "User:",
        "User: mockups, copy",
        "2027-01-02",
        "1-",
        "P1 merged (and",
        ",",
        "when ready",
        "P2 not merged",
        "- P2",
        "https://x.test/1",
        "none, P1",
    ] {
        assert!(read(cell).is_err(), "{cell} gave {:?}", read(cell));
    }
}

#[test]
fn phases_as_people_type_them() {
    let read = |cell| {
        picks(cell, &Headings::default())
            .map(|picks| picks.iter().map(show).collect::<Vec<_>>().join(" "))
    };
    for (cell, expected) in [
        ("Phase 01", "1"),
        ("2A", "2a"),
        ("**1**, `P3` (rest)", "1 3"),
        ("2—4, 6 und 7", "2..4 6 7"),
        ("ALLE", "all"),
        ("1 — Order schema", "1"),
        ("1 — 3D viewer", "1"),
        ("1–3A", "1..3a"),
        ("1 – 3 inclusive", "'1 – 3 inclusive'"),
        ("Setup and teardown, Release", "'Setup and teardown' 'Release'"),
    ] {
        assert_eq!(read(cell).as_deref(), Ok(expected), "{cell}");
    }
    for cell in ["", "–", "#1218", "1-2-3", "?"] {
        assert!(read(cell).is_err(), "{cell}");
    }
}

#[test]
fn ids_sort_naturally_and_travel_as_strings() {
    let ids = ["1", "1.2", "1.10", "2", "2a", "2b", "10"].map(|id| PhaseId::parse(id).unwrap());
    assert!(ids.is_sorted());
    assert_eq!(serde_json::to_string(&ids[2]).unwrap(), r#""1.10""#);
    assert_eq!(serde_json::from_str::<PhaseId>(r#""1.10""#).unwrap(), ids[2]);
    assert!(serde_json::from_str::<PhaseId>(r#""N""#).is_err());
}

#[test]
fn approvals_match_whatever_their_case_and_spacing() {
    use crate::document::same_approval;
    assert!(same_approval("User: Entwürfe", "user :ENTWÜRFE "));
    assert!(!same_approval("User: mockups", "User: mockups 2"));
}

#[test]
fn a_remark_that_adds_a_phase_is_not_passed_over() {
    for cell in ["1 (and 2)", "P1 merged (und P2)", "1 (+ 2)"] {
        assert!(read(cell).unwrap_err().contains("take it out of its brackets"), "{cell}");
    }
    assert_eq!(read("1 (and its 2 tables)").unwrap(), "1");
}

#[test]
fn a_remark_that_may_be_a_condition_is_not_dropped() {
    for cell in [
        "– (after P1)",
        "- (User: mockups)",
        "none (until a is merged)",
        "keine (erst nach Phase 2)",
        "— [api]",
        "now (once 1)",
        "– (P1 first)",
        "– (?)",
        "– (can start now) (2)",
        "– (parallel to 2, after 1)",
        "1 (after 2)",
        "1 (and after P2)",
        "P1 merged (User: mockups)",
    ] {
        assert!(read(cell).is_err_and(|why| why.contains("is a remark")), "{cell}");
    }
    for cell in ["none (independent of P1)", "— (parallel to 2 and 3)", "keine (sofort)"] {
        assert_eq!(read(cell), Ok(String::new()), "{cell}");
    }
}
