//! Which failed starts of an agent are tried again.

use std::fs;

use serde_json::json;

use crate::support::World;
use crate::support::project::{WORK, assert_has};

/// Counts the launches of the agent, and runs `code` before each.
fn before_launch(world: &World, code: &str) {
    let claude = world.root.join("bin/claude");
    let fake = fs::read_link(&claude).unwrap();
    // `script` must not write through the link.
    fs::remove_file(&claude).unwrap();
    let own = world.root.join("fake/claude");
    fs::create_dir(own.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(fake, &own).unwrap();
    let launch = format!(r#"case $* in *--settings*) echo >>"$HOME/launches"; {code};; esac"#);
    world.script(claude, &format!("{launch}\nexec {} \"$@\"", own.display()));
}

fn launches(world: &World) -> usize {
    world.read(world.home.join("launches")).len()
}

#[test]
fn an_agent_that_is_killed_while_it_starts_is_launched_again() {
    let world = World::fake();
    world.project("merge: auto\n", &["a"]);
    // Not every shell says "Killed", so this one is left nothing to say.
    before_launch(&world, r#"! mkdir "$HOME/once" 2>/dev/null || exit 137"#);
    assert!(world.spawn(&["run"]).wait().success());
    assert_eq!((launches(&world), world.prompts().len()), (2, 1));
    assert_eq!(world.read("a.txt"), "P1\n");
}

#[test]
fn a_wrong_flag_fails_the_row_whatever_the_screen_says() {
    let world = World::fake();
    world.project("agent: { args: [--skilled] }\n", &["a"]);
    before_launch(&world, "true");
    let _watcher = world.spawn(&["run"]);
    assert_has(&world.wait_state("a", "failed")["reason"], "unknown option '--skilled'");
    assert!(launches(&world) <= 4 && world.prompts().is_empty(), "{}", launches(&world));
}

#[test]
fn a_headless_row_goes_on_by_itself_after_an_overload() {
    let world = World::fake();
    world.project("merge: auto\n", &["a"]);
    world.rules(json!([{"when": "", "steps": [{"error": 529}]}]));
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.until("the overload", || !world.requests().is_empty());
    world.rules(json!([{"when": "", "steps": [{"bash": WORK}, {"say": "Done."}]}]));
    assert!(watcher.wait().success(), "{}", watcher.output());
    let requests = world.requests();
    assert!((requests[1].at - requests[0].at).as_secs() >= 4);
    assert_eq!(world.read("a.txt"), "P1\n");
}
