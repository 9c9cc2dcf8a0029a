use super::*;
use crate::config::{Config, Merge};
use crate::document::{Board, Plan, Source};
use crate::lane::{Approval, Event, Lane, Reading, Run, Turn, Watch, Work, Worker, send_back};

const SHOP_PLAN: &str = include_str!("../../fixtures/shop/en/docs/plans/2027-01-02-shop.md");
const PLAN: &str = "docs/plans/p.md";

/// A board on which nothing has started. `plans`: paths and texts.
pub fn snapshot(board: &str, plans: &[(&str, &str)], config: Config) -> Snapshot {
    let board = Board::parse(Source::new("docs/plans/b/board.md", board), &config.headings);
    let parse = |&(path, text): &(&str, &str)| {
        (path.to_string(), Ok(Plan::parse(Source::new(path, text), &config.headings).into()))
    };
    let plans: Plans = plans.iter().map(parse).collect();
    Snapshot {
        now: 1,
        graph: Graph::new(&board, &plans, &config).into(),
        config: config.into(),
        watch: Watch::default(),
        is_watched: true,
        other_terms: Vec::new(),
        reverted: Vec::new(),
        board: board.into(),
        base: Base::default(),
        plans: plans.into(),
        runs: Vec::new(),
        lanes: Default::default(),
        seen: Default::default(),
        approvals: Vec::new(),
        merging: None,
    }
}

/// Each row is `lane | phases | starts after`.
pub fn board(rows: &[&str]) -> String {
    let row = |row: &&str| format!("| {} | |\n", row.replacen('|', "| – | ../p.md |", 1));
    "## Lanes\n\n|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n".to_string()
        + &rows.iter().map(row).collect::<String>()
}

/// Phase n has the n-th `depends on | writes | marker`; an empty one leaves it out of the table.
pub fn plan(entries: &[&str]) -> String {
    let numbered = || (1..).zip(entries);
    let table: String = numbered()
        .filter(|entry| !entry.1.is_empty())
        .map(|(n, entry)| format!("| {n} | {entry} |\n"))
        .collect();
    let phases: String =
        numbered().map(|(n, _)| format!("\n### Phase {n}: x\n\n- [ ] box {n}\n")).collect();
    format!("| Phase | Depends on | Writes | Serial marker |\n|-|-|-|-|\n{table}{phases}")
}

pub fn of(rows: &[&str], plan: &str) -> Snapshot {
    snapshot(&board(rows), &[(PLAN, plan)], Config::default())
}

/// The first run finishes, and inspection finds nothing.
fn finish(snapshot: &mut Snapshot) {
    let run = snapshot.runs[0].apply(Event::Finished("f".into()), 1);
    let work = &mut snapshot.seen.get_mut(&run.lane).unwrap().work;
    work.iter_mut().for_each(|work| work.head = "f".into());
    snapshot.runs[0] =
        run.apply(Event::Inspected { finish: "f".into(), inspection: Default::default() }, 1);
}

/// `start`, or the state and the reason.
fn outcomes(snapshot: &Snapshot) -> Vec<String> {
    let decision = decide(snapshot);
    let starts = |index| {
        decision
            .actions
            .iter()
            .any(|action| matches!(action, Action::Begin { row, .. } if Some(*row) == index))
    };
    let describe = |outcome: &Outcome| match &outcome.reason {
        _ if starts(outcome.row) => "start".into(),
        Some(reason) => format!("{}: {reason}", outcome.state),
        None => outcome.state.to_string(),
    };
    decision.outcomes.iter().map(describe).collect()
}

/// Starts what may start, and has its agents work.
fn begin(snapshot: &mut Snapshot) {
    for action in decide(snapshot).actions {
        let Action::Begin { run, .. } = action else { continue };
        let reading = Reading { turn: Turn::Running("busy".into()), ..Reading::idle("s") };
        let seen = Seen {
            job: None,
            worker: Worker::Agent { reading, restarted: false },
            chat: None,
            trace: Default::default(),
            work: Ok(Work::default()),
        };
        snapshot.seen.insert(run.lane.clone(), seen);
        snapshot.lanes.insert(
            run.lane.clone(),
            Lane { name: run.lane.clone(), board: run.board.clone(), ..Lane::default() },
        );
        snapshot.runs.push(Run { fork: Some("fork".into()), ..run.apply(Event::DropPrompt, 1) });
    }
    snapshot.now += 60_000;
}

#[test]
fn the_shop_begins_with_its_longest_chain() {
    let board = include_str!("../../fixtures/shop/en/docs/plans/2027-01/board.md");
    let shop = snapshot(board, &[("docs/plans/2027-01-02-shop.md", SHOP_PLAN)], Config::default());
    let expected = [
        "start",
        "waiting: waits for orders (P1)",
        "waiting: waits for orders (P2)",
        "waiting: waits for checkout (P3), orders (P1), orders (P2), orders (P4), search (P5)",
        "waiting: waits for orders (P1); needs approval: User: mockups",
        "waiting: collides with orders (P1) on Migration",
    ];
    assert_eq!(outcomes(&shop), expected);
}

#[test]
fn the_last_slot_goes_to_the_longest_chain() {
    let plan = plan(&["– | a | –", "– | b | –", "2 | c | –"]);
    let mut snapshot = snapshot(
        &board(&["a | 1 |", "b | 2 |", "c | 3 |"]),
        &[(PLAN, &plan)],
        Config { max_lanes: 1, ..Config::default() },
    );
    assert_eq!(
        outcomes(&snapshot),
        ["queued: no free slot (max_lanes: 1)", "start", "waiting: waits for b (P2)"]
    );
    begin(&mut snapshot);
    assert_eq!(outcomes(&snapshot)[..2], ["queued: no free slot (max_lanes: 1)", "working"]);
    finish(&mut snapshot);
    assert_eq!(outcomes(&snapshot), ["start", "ready: finished", "waiting: waits for b (P2)"]);
}

#[test]
fn claims_hold_until_the_merge_and_across_boards() {
    let mut snapshot =
        of(&["a | 1 |", "b | 2 |"], &plan(&["– | `src/` | –", "– | `src/api/x.ts` | –"]));
    begin(&mut snapshot);
    finish(&mut snapshot);
    assert_eq!(outcomes(&snapshot)[1], "waiting: collides with a (P1) on src/api/x.ts");

    let mut other = of(&["b | 2 |"], &plan(&["– | `src/` | –", "– | `src/api/x.ts` | –"]));
    other.runs = vec![Run { board: "other.md".into(), ..snapshot.runs[0].clone() }];
    assert_eq!(outcomes(&other), ["waiting: collides with a (P1) on src/api/x.ts"]);
    other.runs.clear();
    other.lanes.insert("b".into(), Lane { board: "other.md".into(), ..Lane::default() });
    assert_eq!(outcomes(&other), ["waiting: a lane of this name is live on other.md"]);
}

#[test]
fn a_running_rows_claims_hold_while_its_plan_cannot_be_read() {
    let plan = plan(&["– | `src/` | –", "– | `src/api/x.ts` | –", "– | `docs/` | –"]);
    let mut started = of(&["a | 1 |"], &plan);
    begin(&mut started);
    let mut other = of(&["b | 2 |", "c | 3 |"], &plan);
    other.runs = vec![Run {
        board: "other.md".into(),
        plan: "latin-1.md".into(),
        ..started.runs[0].clone()
    }];
    assert_eq!(outcomes(&other), ["waiting: collides with a (P1) on src/api/x.ts", "start"]);
    other.runs[0].claims = None;
    assert_eq!(outcomes(&other)[1], "waiting: collides with a (P1) on docs");
}

#[test]
fn a_row_ticked_on_the_base_does_not_land_while_its_worker_is_being_started() {
    let mut before = of(&["a | 1 | –"], &plan(&["– | a/ | –"]));
    begin(&mut before);
    let ticked = of(&["a | 1 | –"], &plan(&["– | a/ | –"]).replace("[ ]", "[x]"));
    let mut snapshot = Snapshot { plans: ticked.plans, graph: ticked.graph, ..before };
    snapshot.runs[0].fork = None;
    assert_eq!(outcomes(&snapshot), ["merged"]);
    snapshot.seen.get_mut("a").unwrap().job = Some(Job { doing: None });
    assert_eq!(decide(&snapshot).actions, []);
}

#[test]
fn only_under_ask_is_a_finished_row_above_enough() {
    let plan = plan(&["– | a | –", "1 | a | –"]);
    let after_finish = |merge, cell: &str| {
        let mut snapshot = snapshot(
            &board(&["a | 1 |", &format!("↳ | 2 | {cell}")]),
            &[(PLAN, &plan)],
            Config { merge, ..Config::default() },
        );
        begin(&mut snapshot);
        finish(&mut snapshot);
        outcomes(&snapshot).remove(1)
    };
    assert_eq!(after_finish(Merge::Ask, "–"), "start");
    for (merge, cell) in [(Merge::Ask, "P1 merged"), (Merge::Ask, "a merged"), (Merge::Auto, "–")]
    {
        assert_eq!(after_finish(merge, cell), "waiting: waits for a (P1)", "{merge} {cell}");
    }
}

#[test]
fn no_row_goes_on_from_a_lane_that_cannot_be_looked_at() {
    let mut snapshot = of(&["a | 1 |", "↳ | 2 |"], &plan(&["– | a | –"; 2]));
    begin(&mut snapshot);
    finish(&mut snapshot);
    assert_eq!(outcomes(&snapshot)[1], "start");
    snapshot.seen.get_mut("a").unwrap().work = Err("git does not answer".into());
    assert_eq!(outcomes(&snapshot)[1], "waiting: waits for a (P1)");
}

#[test]
fn a_row_that_is_rejected_under_a_later_one_keeps_its_rejection_and_takes_no_slot() {
    let mut snapshot = of(&["a | 1 |", "↳ | 2 |"], &plan(&["– | a | –"; 2]));
    snapshot.config = Config { max_lanes: 1, ..Config::default() }.into();
    begin(&mut snapshot);
    finish(&mut snapshot);
    begin(&mut snapshot);
    let events = send_back(&snapshot.runs, &snapshot.runs[0], Event::Rejected("no".into()));
    for (run, (_, event)) in snapshot.runs.iter_mut().zip(events) {
        *run = run.apply(event, 1);
    }
    assert!(snapshot.runs[0].rejection.is_some() && snapshot.runs[0].is_repair_due());
    assert_eq!(outcomes(&snapshot)[0], "waiting: its repair lands with P2");
}

#[test]
fn a_reverted_row_holds_its_lane_past_a_finished_one() {
    let plan = plan(&["– | a | –"; 3]);
    let mut started = of(&["a | 2 |"], &plan);
    begin(&mut started);
    finish(&mut started);
    let whole = of(&["a | 1 |", "↳ | 2 |", "↳ | 3 |"], &plan);
    let mut snapshot = Snapshot { board: whole.board, graph: whole.graph, ..started };
    let phases = snapshot.graph.nodes[0].phases.clone();
    let first = Run { phases, started_at: 0, ..snapshot.runs[0].apply(Event::Landed(None), 1) };
    snapshot.reverted.push(first.key());
    snapshot.runs.insert(0, first);
    assert_eq!(outcomes(&snapshot)[1..], ["ready: finished", "waiting: waits for a (P1)"]);
}

#[test]
fn a_cycle_is_printed_whole_and_holds_only_its_rows() {
    let snapshot = of(
        &["a | 1 |", "b | 2 |", "c | 3 | a merged", "d | 4 |"],
        &plan(&["2 | a | –", "3 | b | –", "– | c | –", "– | d | –"]),
    );
    let cycle = "waiting: these rows wait for each other: a (P1) → b (P2) → c (P3) → a (P1)";
    assert_eq!(outcomes(&snapshot), [cycle, cycle, cycle, "start"]);
}

#[test]
fn what_cannot_be_read_holds_its_row_with_file_and_line() {
    let plan = plan(&["– | a | –", "– | b | –", "9 | c | –", "– | d | –", "– | e | –"]);
    let found = outcomes(&of(
        &[
            "a | 1 | when it suits",
            "b | 2 | nobody merged",
            "c | 3 |",
            "d | 4 | other P1 merged",
            "e | 5 |",
            "f | 5 |",
        ],
        &plan,
    ));
    let places = ["b/board.md:5", "b/board.md:6", "p.md:5", "b/board.md:8"]
        .map(|place| format!("waiting: docs/plans/{place}: "));
    assert!(found.iter().zip(&places).all(|(found, place)| found.starts_with(place)), "{found:#?}");
    assert_eq!(found[4], "start");
    assert!(found[5].contains("P5 is already in the row on line 9"), "{}", found[5]);
}

#[test]
fn a_phase_outside_the_table_follows_all_before_it() {
    let plan = plan(&["– | a | –", "", ""]).replace("[ ] box 2", "[x] box 2");
    let snapshot = of(&["a | 1 |", "c | 3 |"], &plan);
    assert_eq!(outcomes(&snapshot), ["start", "waiting: waits for a (P1)"]);
    assert!(snapshot.graph.nodes[1].claims.unknown);
}

#[test]
fn a_row_that_a_box_is_moved_to_waits_for_the_mover() {
    let plan = plan(&["– | a | –", "– | b | –"]).replace("box 1\n", "box 1\n- [ ] later → P2\n");
    assert_eq!(
        outcomes(&of(&["a | 1 |", "b | 2 |"], &plan)),
        ["start", "waiting: waits for a (P1)"]
    );
}

#[test]
fn dependencies_inside_a_row_and_on_ticked_phases_hold_nothing() {
    let plan = plan(&["– | a | –", "1, 3 | b | –", "1 | c | –", "5 | d | –", "– | e | –"])
        .replace("[ ] box 1", "[x] box 1");
    let expected = ["merged", "start", "waiting: no row works on P5"];
    assert_eq!(outcomes(&of(&["a | 1 |", "b | 2–3 | a merged", "d | 4 |"], &plan)), expected);
}

#[test]
fn an_approval_belongs_to_one_plan() {
    let mut snapshot = of(&["a | 1 | User: mockups"], &plan(&["– | a | –"]));
    snapshot.approvals.push(Approval { plan: "other.md".into(), name: "User: mockups".into() });
    assert_eq!(outcomes(&snapshot), ["waiting: needs approval: User: mockups"]);
    snapshot.approvals.push(Approval { plan: PLAN.into(), name: "user: Mockups".into() });
    assert_eq!(outcomes(&snapshot), ["start"]);
}

#[test]
fn a_row_may_wait_for_another_plan() {
    let (own, other) = (plan(&["– | a | –"]), plan(&["– | b | –"]));
    let with = |other: &str| {
        snapshot(
            &board(&["a | 1 | 2027-01-02-db P1 merged"]),
            &[(PLAN, &own), ("docs/plans/2027-01-02-db.md", other)],
            Config::default(),
        )
    };
    assert_eq!(outcomes(&with(&other)), ["waiting: no row works on 2027-01-02-db P1"]);
    assert_eq!(outcomes(&with(&other.replace("[ ]", "[x]"))), ["start"]);
}

#[test]
fn a_chain_as_long_as_the_limit_is_ranked() {
    let rows: Vec<String> = (1..=10_000).map(|n| format!("l{n} | {n} |")).collect();
    let snapshot = of(&rows.iter().map(String::as_str).collect::<Vec<_>>(), &plan(&[""; 10_000]));
    assert_eq!(snapshot.graph.nodes[0].chain, 10_000);
    assert_eq!(decide(&snapshot).actions.len(), 1);
}
