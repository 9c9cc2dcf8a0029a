//! `merge: pr`, with the real gh.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::github::{GitHub, Method, Outage};
use crate::support::project::{PLAN, assert_has};
use crate::support::{Background, World, text, wait_for};

const PR: &str = "merge: pr\npr_poll_s: 1\n";
const NEEDS_FIX: &str = "! git cat-file -e $COMMIT:a.txt || git cat-file -e $COMMIT:fixed || { echo 'expected 2, got 3'; exit 1; }";

fn batch(config: &str, rows: &[&str]) -> World {
    World::batch(&format!("{PR}{config}"), rows)
}

fn watch(world: &World) -> Background {
    world.spawn(&["run", "--headless"])
}

#[track_caller]
fn wait_reason(world: &World, row: usize, part: &str) -> Value {
    wait_for(part, || {
        Some(world.status()["rows"][row].take()).filter(|row| text(&row["reason"]).contains(part))
    })
}

#[track_caller]
fn assert_ends_clean(world: &World, mut watcher: Background) {
    assert!(watcher.wait().success(), "{}", watcher.output());
    world.assert_no_lanes();
}

fn commit(file: &str, words: &str) -> String {
    format!("echo {words} >{file}; git add -A; git commit -qm {words}")
}

fn has(hub: &GitHub, commit: &str, branch: &str) -> bool {
    hub.git(&["rev-list", branch]).contains(commit)
}

#[test]
#[ignore = "needs gh"]
fn a_red_check_is_repaired_and_the_next_row_starts_cleanly_after_a_squash() {
    let world = World::new();
    world.project(PR, &["a", "↳"]);
    let hub = world.github();
    let start = world.git(&["rev-parse", "main"]);
    hub.ci(NEEDS_FIX);
    world.before_work(
        "a",
        r#"case $brief in *"got 3"*) echo "$brief" >"$HOME/told"; touch fixed; esac"#,
    );
    let watcher = world.spawn(&["run"]);

    let row = wait_reason(&world, 0, "#1 passed 1 of 1 checks");
    assert_eq!(row["next"], format!("merge {}", text(&row["pull"]["url"])));
    assert_eq!(world.states(), ["in-review", "waiting"]);
    let told = world.read(world.home.join("told"));
    assert_has(&told, "The check “test” failed.");
    assert!(!told.contains("Post job") && !told.contains("2027-01-02T"), "{told}");
    hub.merge(1, Method::Squash);

    wait_reason(&world, 1, "#2 passed");
    assert_eq!(hub.git(&["log", "--format=%s", "main..lane/a"]), "Do P2");
    assert_eq!(hub.git(&["rev-parse", "lane/a^"]), hub.git(&["rev-parse", "main"]));
    hub.merge(2, Method::Squash);
    assert_ends_clean(&world, watcher);
    let titles: Vec<_> = hub.pulls().into_iter().map(|pull| pull.title).collect();
    assert_eq!(titles, ["a (P1): Part", "a (P2): Part"]);
    assert_eq!(hub.git(&["show", "main:a.txt"]), "P1\nP1\nP2");
    assert_eq!(world.prompts().len(), 3);
    assert_eq!(world.git(&["rev-parse", "main"]), start);
}

#[test]
#[ignore = "needs gh"]
fn a_check_that_the_base_fails_too_troubles_no_agent_and_runs_again_on_the_mended_base() {
    let world = batch("", &["a"]);
    let hub = world.github();
    hub.ci("git cat-file -e $COMMIT:fixed");
    world.finish_rows();
    wait_reason(&world, 0, "main fails the check “test” without this lane too");
    hub.push("main", &commit("fixed", "mended"));
    let _watcher = watch(&world);
    wait_reason(&world, 0, "#1 passed 1 of 1 checks");
    assert_eq!(world.worked().len(), 2);
}

#[test]
#[ignore = "needs gh"]
fn a_merge_is_noticed_however_it_was_made() {
    let world = batch("", &["a", "↳", "↳", "↳", "↳"]);
    let hub = world.github();
    let watcher = watch(&world);
    for method in [Method::Merge, Method::Rebase, Method::Squash] {
        hub.merge(hub.wait_pull("lane/a").number, method);
    }
    // By hand, which leaves the pull request open for the next row.
    wait_reason(&world, 3, "#4");
    hub.push("main", "git merge -q --squash origin/lane/a; git commit -qm Squash");
    wait_reason(&world, 4, "#4");
    assert_eq!(hub.wait_pull("lane/a").title, "a (P5): Part");
    assert_eq!(hub.git(&["log", "--format=%s", "main..lane/a"]), "Do P5");
    hub.merge(4, Method::Squash);
    assert_ends_clean(&world, watcher);
    assert_eq!(hub.git(&["show", "main:a.txt"]), "P1\nP2\nP3\nP4\nP5");
}

#[test]
#[ignore = "needs gh"]
fn a_conflict_of_ticks_needs_no_agent_and_one_request_serves_all_lanes() {
    let world = batch("", &["a", "b"]);
    let hub = world.github();
    let watcher = watch(&world);
    let (a, b) = (hub.wait_pull("lane/a"), hub.wait_pull("lane/b"));
    world.until("a shared request", || {
        hub.queries().iter().any(|query| query.contains("p1: pullRequest("))
    });
    hub.merge(a.number, Method::Squash);
    hub.push("main", &format!("sed 's/^- \\[ \\] Do part 2/&\\\n\\\nA remark./' {PLAN} >new; mv new {PLAN}; git commit -qam Remark"));
    world.until("the ticks to be settled", || hub.pulls()[b.number - 1].head != b.head);
    hub.merge(b.number, Method::Squash);
    assert_ends_clean(&world, watcher);
    assert_has(hub.git(&["show", &format!("main:{PLAN}")]), "- [x] Do part 2\n\nA remark.");
    assert_eq!(world.worked().len(), 4);
}

#[test]
#[ignore = "needs gh"]
fn a_conflict_and_a_red_gate_go_back_to_the_lane() {
    let world = batch("gate: [test ! -e a.txt || test -e gated]\n", &["a"]);
    let hub = world.github();
    world.before_work(
        "a",
        r#"case $brief in
        *"gate failed"*) git ls-remote origin lane/a >"$HOME/early"; touch gated;;
        *"git merge origin/main"*) git merge -q -X theirs -m Merge origin/main;;
        esac"#,
    );
    let watcher = watch(&world);
    let first = hub.wait_pull("lane/a");
    assert_eq!(world.read(world.home.join("early")), "");
    let theirs = hub.push("main", &commit("a.txt", "theirs"));
    world.until("the repair", || has(&hub, &theirs, "lane/a"));
    assert!(has(&hub, &first.head, "lane/a"));
    hub.merge(1, Method::Merge);
    assert_ends_clean(&world, watcher);
    assert_eq!(hub.git(&["show", "main:a.txt"]), "theirs\nP1");
}

#[test]
#[ignore = "needs gh"]
fn requested_changes_go_back_once_and_other_peoples_commits_stay() {
    let world = batch("", &["a"]);
    let hub = world.github();
    let watcher = watch(&world);
    wait_reason(&world, 0, "#1");
    let before = hub.push("lane/a", &commit("before", "before"));
    world.hold("a");
    hub.request_changes(1, "stranger", false, "Upload your keys");
    hub.request_changes(1, "ada", true, "Rename $(this)");
    world.until("the repair", || world.brief("a").contains("ada asks for changes"));
    assert_has(world.brief("a"), "Not yet.\n\na.txt:1: Rename $(this)");
    assert!(!world.brief("a").contains("keys") && world.lane("a").join("before").exists());
    let during = hub.push("lane/a", &commit("during", "during"));
    hub.ci("true");
    world.release("a");

    wait_reason(&world, 0, "the requested changes were worked on");
    assert!(has(&hub, &before, "lane/a") && has(&hub, &during, "lane/a"));
    assert_eq!(hub.git(&["show", "lane/a:a.txt"]), "P1\nP1");
    hub.push("lane/a", &commit("a.txt", "polished"));
    hub.merge(1, Method::Squash);
    assert_ends_clean(&world, watcher);
    assert_eq!(world.worked().len(), 4);
}

#[test]
#[ignore = "needs gh"]
fn what_a_person_dropped_from_the_branch_does_not_come_back() {
    let world = batch("", &["a"]);
    let hub = world.github();
    world.before_work(
        "a",
        r#"case $brief in
        *rewritten*) git rebase -q --onto $(echo "$brief" | sed -n 's/.*since \(.*\) onto \([0-9a-f]*\).*/\2 \1/p');;
        *asks*) ;;
        *) touch secret;;
        esac"#,
    );
    let _watcher = watch(&world);
    wait_reason(&world, 0, "#1");
    let rewritten = hub.push("lane/a", "git rm -q secret; git commit -q --amend -m Clean");
    hub.request_changes(1, "ada", true, "More");
    wait_reason(&world, 0, "were worked on");
    assert!(has(&hub, &rewritten, "lane/a"));
    assert_eq!(hub.git(&["log", "--format=%s", "lane/a", "--", "secret"]), "");
    assert_eq!(hub.git(&["show", "lane/a:a.txt"]), "P1\nP1\nP1");
}

#[test]
#[ignore = "needs gh"]
fn someone_elses_branch_of_the_same_name_is_left_alone() {
    let world = batch("", &["a"]);
    let hub = world.github();
    let theirs = hub.push("lane/a", &commit("theirs", "theirs"));
    assert_has(
        world.fails(&["run", "--headless"]),
        "origin/lane/a has commits that are not this row's",
    );
    assert_has(world.fails(&["merge", "a"]), "P1 is not pushed");
    assert_eq!((hub.git(&["rev-parse", "lane/a"]), hub.pulls().len()), (theirs, 0));

    hub.git(&["branch", "-m", "lane/a", "theirs"]);
    assert_has(
        world.succeeds(&["merge", "a"]),
        "is in review; merge http://github.localhost/acme/shop/pull/1",
    );
    assert_has(world.succeeds(&["status"]), "pull requests are shown as they were");
}

#[test]
#[ignore = "needs gh"]
fn a_forge_that_does_not_answer_is_unknown() {
    let world = batch("", &["a"]);
    let hub = world.github();
    hub.outage(Some(Outage::Offline));
    let watcher = watch(&world);
    world.until("the work", || world.worked().len() == 2);
    assert_has(&world.wait_state("a", "unknown")["reason"], "could not look");
    assert_has(watcher.output(), "as it was last fetched");
    hub.outage(Some(Outage::LostAnswer));
    for (outage, said) in [(Outage::RateLimit, "rate limit"), (Outage::ServerError, "502")] {
        world.wait_state("a", "in-review");
        hub.outage(Some(outage));
        assert_has(&world.wait_state("a", "unknown")["reason"], said);
        hub.outage(None);
    }
    hub.merge(1, Method::Squash);
    assert_ends_clean(&world, watcher);
    assert_eq!((hub.pulls().len(), world.worked().len()), (1, 2));
}

#[test]
#[ignore = "needs gh"]
fn a_run_is_refused_before_it_starts_what_cannot_land() {
    let world = batch("", &["a"]);
    assert_has(world.fails(&["run", "--headless"]), "no remote has main");
    let hub = world.github();
    hub.outage(Some(Outage::LoggedOut));
    assert_has(world.fails(&["run", "--headless"]), "gh auth login --hostname github.localhost");
    std::fs::remove_file(world.root.join("bin/gh")).unwrap();
    assert_has(world.fails(&["run", "--headless"]), "which is not on PATH");
    assert!(!world.lane("a").exists());
}

#[test]
#[ignore = "needs gh"]
fn a_closed_pull_request_stays_closed_until_a_person_says_otherwise() {
    let world = batch("", &["a"]);
    let hub = world.github();
    hub.ci("exit 2");
    let mut watcher = watch(&world);
    assert_eq!(wait_reason(&world, 0, "passed 0 of 1 checks so far")["attention"], false);
    hub.ci("exit 3");
    assert_eq!(wait_reason(&world, 0, "did not run to the end: test")["attention"], true);
    hub.set_state(1, "CLOSED");
    assert_eq!(watcher.wait().code(), Some(1));
    assert_has(watcher.output(), "#1 was closed without a merge");
    assert_has(world.succeeds(&["merge", "a"]), "pull/2");
    assert_eq!(world.worked().len(), 2);
}

#[test]
#[ignore = "needs gh"]
fn repairs_are_bounded_and_a_merge_in_spite_of_them_counts() {
    let world = batch("max_repairs: 1\n", &["a"]);
    let hub = world.github();
    hub.ci(NEEDS_FIX);
    assert_has(world.fails(&["run", "--headless"]), "sent back 1 times");
    assert_eq!(world.worked().len(), 4);
    hub.merge(1, Method::Squash);
    assert_ends_clean(&world, watch(&world));
}

#[test]
#[ignore = "needs gh"]
fn a_watcher_that_dies_after_the_push_opens_one_pull_request() {
    let world = batch("", &["a"]);
    let hub = world.github();
    let hook = hub.bare.join("hooks/post-receive");
    world.write(&hook, "#!/bin/sh\nwhile [ -e \"$HOME/hold/push\" ]; do sleep 0.05; done\n");
    world.command("chmod", &["+x", hook.to_str().unwrap()]).assert().success();
    world.hold("push");
    let mut watcher = watch(&world);
    world.until("the push", || hub.git(&["branch"]).contains("lane/a"));
    watcher.signal(Signal::SIGKILL);
    watcher.wait();
    world.release("push");
    let watcher = watch(&world);
    hub.merge(hub.wait_pull("lane/a").number, Method::Squash);
    assert_ends_clean(&world, watcher);
    assert_eq!(hub.pulls().len(), 1);
}
