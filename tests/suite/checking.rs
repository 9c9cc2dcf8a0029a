//! `check`, `plans` and `lanes` on files and commits.

use serde_json::{Value, json};

use crate::support::project::{self, BATCH, assert_has};
use crate::support::{World, items, text};

const PLAN: &str = "docs/plans/2027-01-02-shop.md";
const BOARD: &str = "docs/plans/2027-01/board.md";

fn shop(language: &str) -> World {
    let world = World::bare();
    world.copy_fixture(&format!("shop/{language}"));
    world.commit("Plan");
    world
}

fn json(world: &World, args: &[&str]) -> Value {
    let output = world.herdlane(args).arg("--json").output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", project::printed(&output)))
}

fn codes(world: &World, args: &[&str]) -> Vec<String> {
    items(&json(world, args)["problems"])
        .iter()
        .map(|problem| text(&problem["code"]).into())
        .collect()
}

#[test]
fn a_change_is_held_against_where_it_left_the_base() {
    let world = shop("en");
    world.git(&["switch", "-qc", "work"]);
    world.write(PLAN, world.read(PLAN).replace("Add the order type", "→ P6 \x1b[2JAdd the type"));
    world.commit("Slip");
    let shown = world.fails(&["check", PLAN]);
    assert_has(&shown, &format!("--> {PLAN}:44:1\n   |\n44 | - [ ] → P6 [2JAdd the type\n"));
    assert_has(&shown, "1 error, 0 warnings in 1 plan and 0 boards");
    let problem = &json(&world, &["check", PLAN])["problems"][0];
    assert_eq!(
        (&problem["file"], &problem["line"], &problem["severity"]),
        (&json!(PLAN), &json!(44), &json!("error"))
    );
    world.succeeds(&["check", "--base", "HEAD"]);
    assert_has(world.fails(&["check", "--base=--all"]), "git knows no commit --all");

    world.git(&["branch", "-f", "main", "work"]);
    world.git(&["switch", "-q", "main"]);
    world.write(PLAN, world.read(PLAN).replace("→ P6 ", ""));
    world.commit("Mend");
    world.git(&["switch", "-q", "work"]);
    world.succeeds(&["check"]);
}

#[test]
fn notes_are_skipped_and_what_cannot_be_read_is_a_problem() {
    let world = shop("en");
    world.write("docs/plans/README.md", "# Our plans\n\nSee the boards.\n");
    assert_eq!(codes(&world, &["check"]), ["collision"]);
    assert_eq!(codes(&world, &["check", "docs/plans/README.md"]), ["no-phases"]);
    assert_has(world.fails(&["check", "nothing.md"]), "there is no nothing.md");
    world.write("docs/plans/old.md", b"# Gr\xf6\xdfe\n");
    world.write(
        BOARD,
        world.read(BOARD).replace("search | – | [shop](../2027", "search | – | [shop](2027"),
    );
    assert_eq!(codes(&world, &["check", "."]), ["unplanned", "missing-plan", "not-utf8"]);
    world.write(".herdlane.yaml", "base: main\nmerge: yes\n");
    assert_eq!(json(&world, &["check"])["problems"][0]["line"], 2);
}

#[test]
fn a_repository_without_a_commit_has_only_new_plans() {
    let world = World::bare();
    world.git(&["update-ref", "-d", "HEAD"]);
    world.write(PLAN, project::plan(1));
    assert_has(world.fails(&["check"]), "error[no-review-gate]");
}

#[test]
fn files_read_the_same_however_they_were_saved_or_typed() {
    type Save = fn(&str) -> Vec<u8>;
    let variants: [(&str, Save); 12] = [
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("byte order mark", |text| format!("\u{feff}{text}").into()),
        ("UTF-16", |text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        ("no last line break", |text| text.trim_end().into()),
        ("spaces at line ends", |text| text.replace('\n', " \t\n").into()),
        ("plain dashes", |text| text.replace(['–', '—'], "-").into()),
        ("typed arrows", |text| text.replace('→', "->").into()),
        ("capital ticks", |text| text.replace("[x]", "[X]").into()),
        ("star bullets", |text| text.replace("\n- [", "\n* [").into()),
        ("nested boxes", |text| text.replace("\n- [ ] Tests", "\n    - [ ] Tests").into()),
        ("capitals", |text| {
            let loud = |line: &str| {
                line.starts_with("##") || line.starts_with("| Phase") || line.starts_with("**R")
            };
            let lines = text
                .split_inclusive('\n')
                .map(|line| if loud(line) { line.to_uppercase() } else { line.into() });
            lines
                .collect::<String>()
                .replace("merged", "MERGED")
                .replace("gemergt", "Gemergt")
                .replace("merge: auto", "Merge: AUTO")
                .into()
        }),
    ];
    for language in ["en", "de"] {
        let world = shop(language);
        let files = [
            (PLAN, world.read(PLAN).replacen("[ ]", "[x]", 5)),
            (BOARD, world.read(BOARD)),
            (
                ".herdlane.yaml",
                "merge: auto\nports: 4100–4200\nmodels:\n  implement: claude-x\n".into(),
            ),
        ];
        let read = |save: Save| {
            files.iter().for_each(|(path, text)| world.write(path, save(text)));
            let answers =
                [&["check"][..], &["plans"], &["lanes", PLAN]].map(|args| json(&world, args));
            json!(answers).to_string().to_lowercase()
        };
        let clean = read(|text| text.into());
        assert_has(&clean, "claude-x");
        for (name, save) in variants {
            assert_eq!(read(save), clean, "{language}, {name}");
        }
    }
}

#[test]
fn plans_counts_boxes_and_tells_what_may_start() {
    let world = shop("en");
    world.write(PLAN, world.read(PLAN).replacen("[ ]", "[x]", 5));
    let plan = &json(&world, &["plans"])["plans"][0];
    let show = |phase: &Value| {
        ["done", "open", "moved", "lane", "state"]
            .map(|field| phase[field].to_string())
            .join(" ")
            .replace('"', "")
    };
    let expected = [
        "4 0 0 orders done",
        "1 3 1 orders startable",
        "0 3 0 checkout waiting",
        "0 3 0 orders waiting",
        "0 3 0 search startable",
        "0 2 0 orders waiting",
        "0 3 0 orders waiting",
    ];
    assert_eq!(items(&plan["phases"]).iter().map(show).collect::<Vec<_>>(), expected);
    assert_eq!(
        (&plan["status"], &plan["phases"][2]["waits_for"]),
        (&json!("In Progress"), &json!(["User: mockups"]))
    );
    assert_has(world.succeeds(&["plans", PLAN]), "(In Progress), 1 of 7 phases done");
}

#[test]
fn plans_knows_running_lanes_and_each_approval() {
    let world = World::bare();
    world.project(
        BATCH,
        &[
            "a",
            "b | User: look (mobile)",
            "c | User: look (desktop)",
            "d | Ops: key, Ops: key (prod)",
            "e",
        ],
    );
    world.write(project::PLAN, world.read(project::PLAN).replace("part5", "part1/x"));
    world.commit("Collide");
    world.hold("a");
    world.succeeds(&["run", "--headless", "--once"]);
    assert_has(world.fails(&["approve", "User: look"]), "that could be");
    world.succeeds(&["approve", "look (mobile)"]);
    world.succeeds(&["approve", "Ops: key"]);
    let phases = json(&world, &["plans"])["plans"][0]["phases"].take();
    let states: Vec<_> = items(&phases).iter().map(|phase| text(&phase["state"])).collect();
    assert_eq!(states, ["running", "startable", "waiting", "startable", "waiting"]);
    assert_eq!(phases[4]["waits_for"], json!(["a (P1), which claims part1/x"]));

    // In a lane, its own plan counts, and no board is written.
    let (lane, slip) = (world.lane("a"), world.read(project::PLAN).replace("Do part 1", "→ P2 Do"));
    world.write(lane.join(project::PLAN), slip);
    let in_lane = |args: &[&str]| {
        project::printed(
            world
                .herdlane(args)
                .env("HERDLANE_LANE", "a")
                .current_dir(&lane)
                .assert()
                .code(1)
                .get_output(),
        )
    };
    assert_has(in_lane(&["check", project::PLAN]), "stray-arrow");
    assert_has(in_lane(&["lanes", project::PLAN, "--board", "two"]), "write a board");
    world.succeeds(&["check"]);
}

#[test]
fn a_task_plan_gets_one_row() {
    let world = World::bare();
    let plan =
        "# Plan: Dark mode\n\n# Stage: Colours\n\n- [ ] One\n\n# Stage: Switch\n\n- [ ] Two\n";
    world.write("PLAN-dark.md", plan);
    let lanes = world.succeeds(&["lanes", "PLAN-dark.md", "--board", "one"]);
    assert_has(
        lanes,
        "| dark-mode | – | [PLAN-dark](../../../PLAN-dark.md) | all | – | claude-sonnet-5 |\n\n",
    );
    assert_eq!(codes(&world, &["check"]), [""; 0]);
}

#[test]
fn lanes_writes_only_where_it_is_told_and_only_once() {
    let world = shop("de");
    world.write(".herdlane.yaml", "plans: { board_pattern: '20*' }\n");
    world.git(&["mv", PLAN, "docs/plans/Größe (neu) #1.md"]);
    world.git(&["rm", "-q", BOARD]);
    world.commit("Rename");
    let lanes =
        |board: &[&'static str]| [&["lanes", "docs/plans/Größe (neu) #1.md"], board].concat();
    assert_has(
        world.succeeds(&lanes(&[])),
        "| Lane | Port | Plan | Phasen | Startet nach | Modell |",
    );
    for elsewhere in ["spring", "docs/plans/2027/lanes.md", "docs/2027/board.md"] {
        assert_has(world.fails(&lanes(&["--board", elsewhere])), "matches docs/plans/20*/board.md");
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    assert_has(
        world.succeeds(&lanes(&["--board", "2027-01"])),
        &format!("added 7 rows to {BOARD}"),
    );
    let written = world.read(BOARD);
    assert!(written.starts_with("# 2027-01\n\n## Lanes\n\n"));
    assert_has(&written, "| 3 | P1 gemergt, User: Mockups |");
    assert_eq!(codes(&world, &["check"]), [""; 0]);
    assert_has(world.succeeds(&lanes(&["--board", BOARD])), "is done or on");
    assert_eq!(world.read(BOARD), written);

    world.write(BOARD, "# Board\n\n```\n## Lanes\n");
    assert_has(world.fails(&lanes(&["--board", BOARD])), "no row was added");
}
