//! Task plans as rows of a board.

use nix::sys::signal::Signal;

use super::*;
use crate::support::github::Method;
use crate::support::project::{self, BOARD, assert_has};
use crate::support::{items, text};

const LINK: &str = "[loans](../../../.rafa/plans/PLAN-loans.md)";
const STAGES: &str = "# Plan: Loans\n```rafa:plan\nissue: 71\n```\n# Stage: Data model\n- [ ] Add loan\n\
                      # Stage: Views\n- [ ] Add page  {model=claude-opus-5}\n";

/// Each row is its lane, plan and phases. `LINK` is ignored by git.
fn board(world: &World, config: &str, plan: &str, rows: &[(&str, &str, &str)]) {
    let row =
        |(lane, plan, phases): &(_, _, _)| format!("| {lane} | – | {plan} | {phases} | – | |\n");
    world.write(BOARD, project::board(&[]) + &rows.iter().map(row).collect::<String>());
    world.write(".gitignore", ".rafa/\n");
    world.write(PLAN, plan);
    world.releasable();
    world.configure(config);
}

fn progress(world: &World) -> Vec<String> {
    let row = |row: &Value| format!("{} {}/{}", text(&row["state"]), row["done"], row["total"]);
    items(&world.status()["rows"]).iter().map(row).collect()
}

fn releases(log: &str) -> Vec<&str> {
    log.lines().filter_map(|line| line.strip_prefix("## ")?.split(' ').next()).collect()
}

#[test]
fn two_task_plans_and_a_phase_plan_run_side_by_side() {
    let world = World::new();
    world.write(project::PLAN, project::plan(1));
    world.write("docs/plans/PLAN-fines.md", "# Plan: Fines\n- [ ] Add fine\n");
    let rows =
        [("loans", LINK, "all"), ("fines", "../PLAN-fines.md", "all"), ("shop", "../plan.md", "1")];
    board(&world, "merge: auto\ngate: [test -f package.json]\n", STAGES, &rows);
    let held = |name: &str| {
        let work = bash(&format!("{}; echo $PORT >{name}", hold(name)));
        on(
            &format!("Add {name}"),
            &[work, report(&format!("status: done\n{}", change("minor", name)))],
        )
    };
    world.rules(json!([adds("loan"), held("page"), held("fine"), project::works()]));
    world.hold("shop");
    world.succeeds(&["check"]);
    let mut watcher = world.spawn(&["run"]);

    ["page", "fine"].into_iter().for_each(|name| world.wait_held(name));
    world.wait_begun("shop");
    world.until("progress", || progress(&world) == ["working 1/2", "working 0/1", "working 0/1"]);
    let row = world.status()["rows"][0].take();
    world.wait_screen(text(&row["pane"]), "[2/2] Add page");
    world.until("the sidebar", || {
        world
            .herdr("workspace.list", json!({}))
            .unwrap()
            .to_string()
            .contains("loans · working P1,P2 1/2")
    });
    assert_has(world.fails(&[RUN, &["--any-branch"]].concat()), "lane loans");
    ["page", "fine"].into_iter().for_each(|name| world.let_go(name));
    world.release("shop");
    assert!(watcher.wait().success(), "{}", watcher.output());

    assert_eq!(progress(&world), ["merged 2/2", "merged 1/1", "merged 1/1"]);
    assert_eq!(world.read("page").trim(), row["port"].to_string());
    assert_eq!(releases(&world.read("CHANGELOG.md")), ["1.4.0", "1.3.0", "1.2.3"]);
    assert_has(world.read("package.json"), "1.4.0");
    assert_eq!(world.read(TRACKER), STAGES.replace("[ ]", "[x]"));
    let mut models = world.tasks_run();
    models.sort();
    let models: Vec<_> = models.iter().map(|run| &run.1).collect();
    assert_eq!(models, ["claude-sonnet-5", "claude-sonnet-5", "claude-opus-5"]);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    assert!(!world.root.join("repo.lanes").exists());
}

#[test]
fn stages_are_rows_that_fail_restart_and_land_like_any_other() {
    let world = World::new();
    board(
        &world,
        "squash: true\n",
        STAGES,
        &[("loans", LINK, "data model"), ("↳", "", "Stage: Views")],
    );
    let blocked = report("status: blocked\nblockers: [{what: Which colour?}]");
    world.rules(json!([adds_with("loan", &change("patch", "Loans")), on("Add page", &[blocked])]));
    assert_has(world.fails(&["run", "--headless"]), "Which colour?");
    assert_eq!(progress(&world), ["ready 1/1", "failed 0/1"]);
    assert!(!world.repo.join(TRACKER).exists());

    world.rules(json!([adds("page")]));
    world.succeeds(&["send", "loans", "Make it green"]);
    world.fails(&["run", "--headless"]);
    assert_has(&world.prompts()[2], "Make it green");
    assert_eq!(progress(&world), ["waiting 1/1", "ready 1/1"]);
    world.succeeds(&["merge", "loans"]);
    world.succeeds(&["clean"]);
    assert_eq!(progress(&world), ["merged 1/1"; 2]);
    assert_eq!(releases(&world.read("CHANGELOG.md")), ["1.2.4", "1.2.3"]);
    assert_eq!(releases(&world.git(&["show", "main^:CHANGELOG.md"])), ["1.2.3"]);
    assert!(!world.root.join("repo.lanes").exists());

    // The tracker alone says what is merged.
    std::fs::remove_dir_all(world.repo.join(".git/herdlane")).unwrap();
    assert_eq!(progress(&world), ["merged 1/1"; 2]);
}

#[test]
fn a_killed_worker_goes_on_and_a_conflict_and_a_red_gate_are_repaired() {
    let world = World::new();
    board(
        &world,
        "merge: auto\ngate: ['test ! -e page || cat fixed']\n",
        STAGES,
        &[("loans", LINK, "all")],
    );
    let page = on("Add page", &[bash(&format!("echo page >page; {}", hold("page"))), done()]);
    let resolve = on("Resolve", &[bash("echo both >loan"), done()]);
    world.rules(json!([adds("loan"), page, resolve, on("Repair", &[bash("touch fixed"), done()])]));
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.wait_held("page");
    world.write("loan", "theirs\n");
    world.commit("Theirs");
    world.succeeds(&["stop", "loans"]);
    watcher.signal(Signal::SIGTERM);
    watcher.wait();
    world.let_go("page");
    world.succeeds(&["restart", "loans"]);
    world.succeeds(&["run", "--headless"]);
    let verbs: Vec<_> = world.task_texts().iter().map(|text| text[..7].to_owned()).collect();
    assert_eq!(verbs, ["Add loa", "Add pag", "Add pag", "Resolve", "Repair "]);
    assert_eq!(world.read("loan") + &world.read("page"), "both\npage\n");
}

#[test]
fn a_row_is_merged_only_once_its_content_is_on_the_base() {
    let world = World::fake();
    world.write("todo.md", "- [ ] Look around\n");
    board(&world, "", "- [ ] Add loan\n", &[("loans", LINK, "all"), ("look", "/todo.md", "all")]);
    world.rules(json!([
        adds("loan"),
        adds("page"),
        on("Look", &[done()]),
        on("Repair", &[done()])
    ]));
    world.fails(&["run", "--headless"]);
    assert_eq!(progress(&world), ["ready 1/1", "held 1/1"]);
    world.succeeds(&["merge", "look", "--accept"]);
    assert_eq!(progress(&world), ["ready 1/1", "merged 1/1"]);
    assert_has(world.succeeds(&["clean"]), "kept loans");

    world.write(PLAN, "- [ ] Add loan\n- [ ] Add page\n");
    assert_has(world.fails(&["merge", "loans"]), "went back to its lane");
    world.fails(&["run", "--headless"]);
    assert_eq!(progress(&world)[0], "ready 2/2");
    world.git(&["merge", "--squash", "lane/loans"]);
    world.commit("By hand");
    assert_eq!(progress(&world)[0], "merged 2/2");
    assert_has(world.succeeds(&["clean"]), "removed loans");
    assert_eq!(world.prompts().len(), 4);
}

#[test]
fn a_usage_limit_shows_and_a_wrong_stage_holds_only_its_row() {
    let world = World::new();
    board(&world, "", STAGES, &[("loans", LINK, "1"), ("views", LINK, "Veiws")]);
    world.rules(json!([on("Add loan", &[json!({"error": 429})])]));
    assert_has(world.fails(&["check"]), "has no stage `Veiws`");
    let _watcher = world.spawn(&["run", "--headless"]);
    world.wait_state("loans", "limited");
    assert_has(&world.status()["rows"][1]["reason"], "1 `Data model`, 2 `Views`");
}

#[test]
#[ignore = "needs gh"]
fn pull_requests_side_by_side_take_different_versions() {
    let world = World::fake();
    world.write(".rafa/plans/PLAN-fines.md", "# Plan: Fines\n- [ ] Add fine\n");
    let rows = [("loans", LINK, "all"), ("fines", "/.rafa/plans/PLAN-fines.md", "all")];
    board(&world, "merge: pr\npr_poll_s: 1\n", STAGES, &rows);
    let hub = world.github();
    let noted = |name| adds_with(name, &change("minor", name));
    world.rules(json!([noted("loan"), adds("page"), noted("fine")]));
    let mut watcher = world.spawn(&["run", "--headless"]);
    let [loans, fines] = ["lane/loans", "lane/fines"].map(|branch| hub.wait_pull(branch));
    assert_eq!([&loans.title, &fines.title], ["rafa-71: Loans", "Fines"]);
    let manifest = |branch: &str| hub.git(&["show", &format!("{branch}:package.json")]);
    assert_ne!(manifest("lane/loans"), manifest("lane/fines"));

    let number = |branch| 1 + hub.pulls().iter().position(|pull| pull.branch == branch).unwrap();
    hub.merge(number("lane/loans"), Method::Squash);
    world.until("fines to follow", || {
        hub.git(&["show", "lane/fines:CHANGELOG.md"]).matches("<!--").count() == 2
    });
    hub.merge(number("lane/fines"), Method::Squash);
    assert!(watcher.wait().success(), "{}", watcher.output());
    let log = hub.git(&["show", "main:CHANGELOG.md"]);
    let versions = releases(&log);
    assert!(versions.len() == 3 && versions.is_sorted_by(|new, old| new > old), "{log}");
    assert_has(manifest("main"), versions[0]);
    assert_eq!(world.prompts().len(), 3);
}

#[test]
fn ticks_from_an_unmerged_branch_hold_the_row() {
    let world = World::fake();
    board(&world, "", "- [ ] Add loan\n", &[("loans", LINK, "all")]);
    world.rules(json!([adds("loan")]));
    world.git(&["switch", "-qc", "feat/loans"]);
    world.succeeds(RUN);
    world.git(&["switch", "-q", "main"]);
    assert_has(&world.status()["rows"][0]["reason"], "run on feat/loans, which the base lacks");
    world.git(&["merge", "-q", "feat/loans"]);
    assert_eq!(progress(&world), ["merged 1/1"]);
}

#[test]
fn a_tracked_plan_is_checked_where_it_is_edited_and_missed_where_it_is_gone() {
    let world = World::fake();
    let path = "docs/plans/PLAN-fines.md";
    world.write(path, "- [ ] Add fine\n");
    board(&world, "", "- [ ] Add loan\n", &[("fines", "../PLAN-fines.md", "all")]);
    world.rules(json!([adds("fine")]));
    world.fails(&["run", "--headless"]);
    let lane = world.root.join("repo.lanes/fines");
    for (file, line) in [(path, 1), ("docs/plans/PLAN-new.md", 2)] {
        world.write(
            lane.join(file),
            format!("{}- [ ] Add fine  {{agent=nobody}}\n", "\n".repeat(line - 1)),
        );
        let output =
            world.herdlane(&["check", file, "--json"]).current_dir(&lane).output().unwrap();
        let found = serde_json::from_slice::<Value>(&output.stdout).unwrap()["problems"].take();
        assert_eq!((text(&found[0]["code"]), &found[0]["line"]), ("unknown-agent", &json!(line)));
    }
    world.succeeds(&["check"]);

    std::fs::remove_file(world.repo.join(path)).unwrap();
    assert_has(world.succeeds(&["status"]), "is on the base but not in your checkout");
}

#[test]
fn a_task_that_unignores_a_lanes_secret_is_blocked() {
    let world = World::fake();
    board(
        &world,
        "setup: ['mkdir .rafa; touch .rafa/key']\n",
        "- [ ] Add loan\n",
        &[("loans", LINK, "all")],
    );
    world.rules(json!([on("Add loan", &[bash("echo target >.gitignore"), done()])]));
    assert_has(world.fails(&["run", "--headless"]), "git no longer ignores .rafa/key");
    assert!(world.subjects("main..lane/loans").is_empty());
}
