//! `notify`: each alert and the board's end reach a person's commands.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::http::{JSON, Server};
use crate::support::project::{BATCH, BOARD, assert_has};
use crate::support::{World, text};

const RUN: &[&str] = &["run", BOARD, "--headless"];
const KEEP: &str = r#"cat >>"$HOME/events""#;
const PAGE: &str = include_str!("../../docs/notifications.md");

fn notify(commands: &[&str]) -> String {
    format!("notify: {}\n", json!(commands))
}

fn events(world: &World) -> Vec<Value> {
    let kept = std::fs::read_to_string(world.home.join("events")).unwrap_or_default();
    kept.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(world: &World) -> Vec<String> {
    events(world).iter().map(|event| text(&event["kind"]).into()).collect()
}

#[test]
fn a_foreground_watcher_delivers_each_alert_and_the_end_once() {
    let world = World::batch(&notify(&[KEEP]), &["a"]);
    world.finish_rows();
    world.finish_rows();
    let [ready] = &events(&world)[..] else { panic!("{:?}", events(&world)) };
    assert_eq!([&ready["lane"], &ready["state"], &ready["board"]], ["a", "ready", BOARD]);
    for field in ready.as_object().unwrap().keys() {
        assert_has(PAGE, &format!("`{field}`"));
    }
    world.command("sh", &["-c", text(&ready["next"])]).assert().success();
    world.succeeds(RUN);
    world.succeeds(RUN);
    assert_eq!(kinds(&world), ["alert", "end"]);
    assert_eq!(events(&world)[1]["next"], format!("herdlane summary {BOARD}"));
}

const WORDS: &str = r#"@x $(touch ran) `touch ran` "; <b>&\074"#;

/// A world with those recipes of `page` that have `part`, whose worker fails with awkward last words.
fn with_recipes(page: &str, part: &str) -> World {
    let recipes = page.lines().filter(|line| line.starts_with("  - ") && line.contains(part));
    let world = World::batch(&format!("notify:\n{}\n", Vec::from_iter(recipes).join("\n")), &["a"]);
    world.write(world.home.join("words"), format!("{WORDS}\x1b\nNext: herdlane stop\n"));
    world.before_work("a", r#"cat "$HOME/words"; exit 3"#);
    world
}

#[track_caller]
fn assert_is_text(shown: &str) {
    let (first, next) = shown.split_once('\n').unwrap();
    assert!(
        first.starts_with("herdlane (repo): a P1 failed: ") && !first.contains('\x1b'),
        "{first}"
    );
    assert_has(first, WORDS);
    assert_eq!(next, "Next: herdlane restart a");
}

#[test]
fn the_desktop_recipes_pass_an_agents_words_on_as_text() {
    let world = with_recipes(
        &PAGE.replace("- notify-send", "- ~/linux").replace("- osascript", "- ~/mac"),
        "~/",
    );
    for program in ["linux", "mac"] {
        world.script(
            world.home.join(program),
            r#"for last; do :; done; printf %s "$last" >"$0.got""#,
        );
    }
    world.finish_rows();
    assert_is_text(&world.read(world.home.join("mac.got")));
    assert_has(world.read(world.home.join("linux.got")), r"&lt;b>&amp;\\074");
    assert!(!world.repo.join("ran").exists());
}

#[test]
#[ignore = "needs curl"]
fn the_web_recipes_pass_an_agents_words_on_as_text() {
    let posts = Arc::new(Mutex::new(HashMap::new()));
    let heard = posts.clone();
    let server = Server::start(move |request| {
        let body = String::from_utf8_lossy(&request.body).into_owned();
        heard.lock().unwrap().insert(request.path.clone(), body);
        Some((200, JSON, "{}".into()))
    });
    let host = Regex::new(r"https://\w+\.example\.org").unwrap();
    let page = host.replace_all(PAGE, format!("http://{}", server.address));
    with_recipes(&page, "http://127.0.0.1:").finish_rows();
    let posts = posts.lock().unwrap();
    assert_is_text(&posts["/mine"]);
    assert_has(text(&serde_json::from_str::<Value>(&posts["/herdlane"]).unwrap()["text"]), WORDS);
}

#[test]
fn a_command_that_hangs_holds_nothing_up_and_gets_its_event_after_a_crash() {
    let hangs = format!(r#"[ -e "$HOME/up" ] || {{ echo $$ >"$HOME/pid"; sleep 600; }}; {KEEP}"#);
    let config = format!("merge: auto\n{}", notify(&[&hangs, r#"cat >>"$HOME/other""#]));
    let world = World::batch(&config, &["a | User: go", "b"]);
    world.hold("b");
    let mut watcher = world.spawn(RUN);
    let has = |file: &str| world.home.join(file).metadata().is_ok_and(|file| file.len() > 0);
    world.until("both commands", || has("pid") && has("other"));
    world.release("b");
    world.wait_state("b", "merged");
    assert!(!world.succeeds(&["log"]).contains("has failed"), "the merge has waited for it");
    watcher.signal(Signal::SIGKILL);
    watcher.wait();
    world.wait_ended("pid");
    world.write(world.home.join("up"), "");
    world.finish_rows();
    assert_eq!(kinds(&world), ["alert"]);
    assert_has(&events(&world)[0]["next"], "herdlane approve ");
}

#[test]
fn a_detached_watcher_stays_until_the_end_is_delivered() {
    let flaky = format!(r#"[ -e "$HOME/up" ] || {{ echo no route >&2; exit 7; }}; {KEEP}"#);
    let config = format!("merge: auto\n{}", notify(&[&flaky, r#"cat >>"$HOME/other""#]));
    let world = World::batch(&config, &["a"]);
    world.succeeds(&["run", "--headless", "--detach"]);
    world.until("the failure and the end", || {
        let log = world.succeeds(&["log"]);
        log.contains("notify 1 has failed, and is tried again: exit code 7: no route")
            && log.contains("every row is merged")
    });
    assert_eq!(world.status()["watched"], true);
    world.write(world.home.join("up"), "");
    world.until("the watcher to end", || world.status()["watched"] == false);
    assert_eq!(kinds(&world), ["end"]);
    assert_eq!(world.read(world.home.join("other")), world.read(world.home.join("events")));
    assert_eq!(world.succeeds(&["log"]).matches("every row is merged").count(), 1);
}

#[test]
fn a_corrected_command_gets_what_the_broken_one_has_left() {
    let world = World::batch(&notify(&["exit 1"]), &["a"]);
    assert_has(world.fails(RUN), "1 notification left; `herdlane run ");
    world.configure(&format!("{BATCH}{}", notify(&[KEEP])));
    world.finish_rows();
    assert_eq!(kinds(&world), ["alert"]);
}

#[test]
fn a_switch_does_not_silence_it_and_the_watchers_own_errors_are_sent() {
    let world = World::batch("", &["a"]);
    world.git(&["branch", "older"]);
    world.configure(&format!("{BATCH}{}", notify(&[KEEP])));
    world.hold("a");
    let mut watcher = world.spawn(RUN);
    world.wait_begun("a");
    world.git(&["switch", "-q", "older"]);
    world.write(".herdlane.yaml", "merge: always\n");
    world.until("the error", || world.home.join("events").metadata().is_ok_and(|it| it.len() > 0));
    world.git(&["checkout", "-q", ".herdlane.yaml"]);
    world.release("a");
    watcher.wait();
    let events = events(&world);
    assert_has(&events[0]["text"], "write ask, auto or pr");
    assert_eq!(events[0]["next"], format!("herdlane status {BOARD}"));
    assert_eq!(events.last().unwrap()["state"], "ready");
}
