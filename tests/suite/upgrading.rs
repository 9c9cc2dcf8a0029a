//! What an earlier release has stored opens whole, in the middle of a board.

use std::collections::BTreeMap;

use herdlane::lane::*;
use herdlane::store::Store;
use serde_json::{Value, json};

use crate::support::project::{PLAN, WORK, assert_has};
use crate::support::{World, items, text};

const STORE: &str = ".git/herdlane/store.db";

fn fixture(world: &World, name: &str) -> String {
    let path = format!("{}/fixtures/format-1/{name}", env!("CARGO_MANIFEST_DIR"));
    world.read(path).replace("@ROOT@", world.root.to_str().unwrap())
}

/// The repository, its lanes and its store as they were left. No herdlane has opened them yet.
fn restored() -> World {
    let world = World::fake();
    let import = ["fast-import", "--quiet", "--force"];
    world.command("git", &import).write_stdin(fixture(&world, "commits.txt")).assert().success();
    world.git(&["reset", "-q", "--hard"]);
    // herdlane keeps no ref to a candidate; this one only carried it into the stream.
    world.git(&["update-ref", "-d", "refs/candidate"]);
    world.git(&["remote", "add", "origin", "../origin.git"]);
    for lane in world.git(&["branch", "--list", "--format=%(refname:lstrip=3)", "lane/*"]).lines() {
        let (folder, branch) = (world.lane(lane), format!("lane/{lane}"));
        world.git(&["worktree", "add", "-q", folder.to_str().unwrap(), &branch]);
    }
    let files: BTreeMap<String, String> =
        serde_json::from_str(&fixture(&world, "files.json")).unwrap();
    world.write(world.home.join("worker.sh"), include_str!("support/worker.sh"));
    files.iter().for_each(|(path, text)| world.write(world.root.join(path), text));
    let store = rusqlite::Connection::open(world.repo.join(STORE)).unwrap();
    store.execute_batch(&fixture(&world, "store.sql")).unwrap();
    world
}

/// Each command, and the JSON that the old release printed for it.
fn said(world: &World) -> Vec<(String, Value)> {
    let entry = |entry: &str| {
        let (command, printed) = entry.split_once('\n').unwrap();
        (command.into(), serde_json::from_str(printed).unwrap())
    };
    fixture(world, "said.txt").split("$ herdlane ").skip(1).map(entry).collect()
}

/// Later releases may add fields.
fn assert_says(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (name, old) in fields {
                // These tell the time, or hold the rules of their release.
                if name == "next" && old.is_string() {
                    // Advice may name more, such as the board.
                    assert!(text(&new[name]).starts_with(text(old)), "{place}: {}", new[name]);
                } else if !["looked_at", "age", "notices", "brief"].contains(&name.as_str()) {
                    assert_says(&new[name], old, &format!("{place}.{name}"));
                }
            }
        }
        Value::Array(old) => {
            assert_eq!(items(new).len(), old.len(), "{place}");
            for (index, old) in old.iter().enumerate() {
                assert_says(&new[index], old, &format!("{place}[{index}]"));
            }
        }
        // A row goes on working or waiting.
        _ if [".elapsed", ".worked", ".waited"].iter().any(|time| place.contains(time)) => {
            assert!(new.as_i64() >= old.as_i64(), "{place}: {new} after {old}")
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

/// The rule for a task whose text begins with `start`.
fn task(start: &str, command: &str) -> Value {
    let report = json!({"say": "```rafa:report\nstatus: done\n```"});
    json!({"when": format!("^Your task: {start}"), "steps": [{"bash": command}, report]})
}

/// The first line of each prompt for a task.
fn tasks_run(world: &World) -> Vec<String> {
    let task = |prompt: &String| Some(prompt.lines().next()?.strip_prefix("Your task: ")?.into());
    let mut tasks: Vec<_> = world.prompts().iter().filter_map(task).collect();
    tasks.sort();
    tasks
}

#[test]
fn every_view_says_what_the_old_release_said() {
    let world = restored();
    let said = said(&world);
    assert_eq!(said.len(), 10);
    for (command, old) in said {
        let printed = world.succeeds(&command.split(' ').collect::<Vec<_>>());
        assert_says(&serde_json::from_str(&printed).unwrap(), &old, &command);
    }
    let brief = world.succeeds(&["brief", "--lane", "back"]);
    assert_has(&brief, "exited with 7:\nnot fixed");
    assert_has(&brief, "Mind the glue.");
}

#[test]
fn processes_that_open_the_old_store_at_once_all_find_it_whole() {
    let world = restored();
    let (command, old) = said(&world).swap_remove(0);
    // They all read the old format, and then queue up behind this writer.
    let writer = rusqlite::Connection::open(world.repo.join(STORE)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let args: Vec<_> = command.split(' ').collect();
    let mut readers: Vec<_> = (0..6).map(|_| world.spawn(&args)).collect();
    std::thread::sleep(std::time::Duration::from_millis(500));
    drop(writer);
    for reader in &mut readers {
        assert!(reader.wait().success(), "{}", reader.output());
        assert_says(&serde_json::from_str(&reader.output()).unwrap(), &old, &command);
    }
}

/// For what no view shows.
#[test]
fn every_record_loads_with_its_values() {
    let world = restored();
    let store = Store::open(&world.repo.join(STORE)).unwrap();
    let run = |lane| store.current_run(lane).unwrap().unwrap();
    let commit = |name| world.git(&["rev-parse", name]);
    assert_eq!((store.all::<Run>().unwrap().len(), store.all::<Lane>().unwrap().len()), (11, 10));

    let done = run("done");
    assert_eq!(done.landed_at(), Some(1_799_077_125_231));
    assert_eq!(**done.merge().unwrap(), commit("main^"));
    assert_eq!(**done.finish().unwrap(), commit("main^^2"));
    assert_eq!(**run("ready").finish().unwrap(), commit("lane/ready"));
    assert!(run("blocked").is_merge_wanted() && !run("ready").is_merge_wanted());
    let back = run("back");
    assert!(back.is_repair_due() && back.repairs == 1);
    assert_eq!(**back.fork.as_ref().unwrap(), commit("lane/back^"));
    let prompt = run("pending").prompt().unwrap();
    assert_eq!((prompt.at, prompt.purpose), (1_799_077_129_245, Purpose::Begin));
    assert!(!prompt.typing);
    assert_eq!(*run("pull").submission.offer.unwrap().pushed, commit("origin/lane/pull"));

    let launch = |lane| store.existing::<Lane>(lane).unwrap().launch.unwrap();
    assert_eq!(
        ["chat", "ready", "loans"].map(|lane| launch(lane).kind),
        [WorkerKind::Interactive, WorkerKind::Headless, WorkerKind::Command]
    );
    assert_eq!(launch("chat").prompt, run("chat").started_at);
    assert_eq!(launch("chat").pane.unwrap(), "w1:p1");
    assert_eq!(launch("failed").exit.unwrap().code, 1);

    let chat: Chat = store.existing(&ChatKey::worker("chat")).unwrap();
    assert_eq!((chat.last_message.as_str(), chat.compacts_at), ("Which db?", Some(367_000)));
    assert_eq!(store.all::<Usage>().unwrap().iter().map(|it| it.tokens).sum::<u64>(), 16_820);
    let alerts = store.all::<Watch>().unwrap().into_iter().flat_map(|it| it.alerts.into_values());
    let alerts: Vec<_> = alerts.map(|alert| (alert.state, alert.logged)).take(3).collect();
    assert_eq!(alerts, [(State::Asking, true), (State::InReview, false), (State::Ready, true)]);
    assert_eq!(store.all::<Timings>().unwrap().len(), 3);
    let approved: Vec<_> = store.all::<Approval>().unwrap().into_iter().map(|it| it.name).collect();
    assert_eq!(approved, ["User: begin", "User: go"]);
    assert_has(store.existing::<Abort>("w3:p1").unwrap().text, "a draft is in the input box");

    // Only a run that was killed can have left processes to end.
    let runner = |lane| store.existing::<TaskRun>(&run(lane).key()).unwrap().runner;
    assert_eq!(["loans", "fines"].map(runner), [Some(26521), None]);
    let notes = store.all::<TrackerNote>().unwrap();
    assert!(notes.iter().all(|note| note.origin.is_some()));
    let branches: Vec<_> = notes.into_iter().filter_map(|note| note.branch).collect();
    assert_eq!(branches, ["feat/half", "feat/whole"]);
    assert_eq!(store.all::<TaskReport>().unwrap().len(), 5);
    assert_eq!(store.all::<Reservation>().unwrap()[0].version, "1.3.0");
}

#[test]
fn the_board_runs_to_its_end_and_nothing_is_done_twice() {
    let world = restored();
    let candidate = Store::open(&world.repo.join(STORE)).unwrap().current_run("blocked");
    let candidate = candidate.unwrap().unwrap().merge().unwrap().to_string();
    world.rules(json!([
        task("Add page", "echo whole >>page"),
        task("Resolve", "echo both >fine"),
        {"when": "", "steps": [{"bash": WORK}, {"say": "Done."}]},
    ]));
    world.before_work("back", "case $brief in *'not fixed'*) touch fixed; esac");
    std::fs::remove_file(world.repo.join("blocked.txt")).unwrap();
    world.succeeds(&["merge", "blocked"]);
    assert_eq!(world.git(&["rev-parse", "main"]), candidate);
    // It has written nothing that its phase declares.
    world.fails(&["merge", "ready", "--accept"]);
    world.succeeds(&["merge", "ready", "--accept"]);
    for lane in ["stopped", "failed"] {
        world.succeeds(&["restart", lane]);
    }
    world.succeeds(&["run", "one", "--headless", "--merge", "auto"]);

    assert_eq!(world.states(), ["merged"; 10]);
    let merges = world.git(&["log", "--first-parent", "--merges", "--format=%s"]);
    for row in items(&world.status()["rows"]) {
        let lane = format!("'lane/{}'", text(&row["lane"]));
        assert_eq!(merges.matches(&lane).count(), 1, "{lane} in:\n{merges}");
    }
    let mut worked = world.worked();
    worked.retain(|line| line.starts_with("end"));
    worked.sort();
    let open = ["back P4", "failed P6", "later P8", "pending P7", "stopped P5"];
    assert_eq!(worked, open.map(|row| format!("end {row}")));
    let tasks = tasks_run(&world);
    assert!(
        tasks.len() == 2 && tasks[0] == "Add page" && tasks[1].starts_with("Resolve"),
        "{tasks:?}"
    );
    let made = ["loan", "page", "fine"].map(|file| world.read(file));
    assert_eq!(made, ["loan\n", "half\nwhole\n", "both\n"]);
    assert_eq!(world.read(PLAN).matches("[x]").count(), 8);
    let lanes = world.git(&["branch", "--list", "--format=%(refname:short)", "lane/*"]);
    assert_eq!(lanes, "lane/chat\nlane/pull");
    assert_eq!(
        world.succeeds(&["log"]).matches("API Error: 400 no such model; herdlane restart").count(),
        1
    );
}

#[test]
fn a_task_plan_that_ran_alone_goes_on_from_its_branch() {
    let world = restored();
    world.rules(json!([task("Add second", "touch second")]));
    assert_has(world.fails(&["tasks", "run", "half"]), "the ticked tasks were run on feat/half");
    world.git(&["switch", "-q", "feat/half"]);
    world.succeeds(&["tasks", "run", "half"]);
    assert_eq!(tasks_run(&world), ["Add second"]);
    assert_has(&world.prompts()[0], "no key");
    assert_eq!(
        world.git(&["ls-tree", "--name-only", "feat/half", "first", "second"]),
        "first\nsecond"
    );
}

#[test]
fn a_watcher_makes_way_when_a_later_release_upgrades_the_store() {
    let world = World::batch("", &["a"]);
    world.hold("a");
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.wait_begun("a");
    let store = rusqlite::Connection::open(world.repo.join(STORE)).unwrap();
    let upgrade =
        "BEGIN IMMEDIATE; ALTER TABLE record RENAME TO later; PRAGMA user_version = 99; COMMIT";
    store.execute_batch(upgrade).unwrap();
    world.write(PLAN, world.read(PLAN) + "\nA change that wakes the watcher.\n");
    assert_eq!(watcher.wait().code(), Some(1));
    assert_has(watcher.output(), "was written by a newer herdlane");
}
