//! No child holds up the queue.

use crate::support::World;
use crate::support::project::assert_has;

fn sign_with(world: &World, program: &str) {
    world.script("../bin/signer", program);
    world.git(&["config", "gpg.program", "signer"]);
    world.git(&["config", "commit.gpgSign", "true"]);
}

#[test]
fn a_hooks_background_job_is_not_waited_for_and_may_print_on() {
    let world = World::batch("merge: auto\n", &["a", "b"]);
    let job = "until [ -e ~/go ]; do sleep 0.05; done; echo indexed && echo >>~/lived";
    world.script(".git/hooks/post-merge", &format!("({job}) &"));
    world.write(world.home.join("lived"), "");
    world.succeeds(&["run", "--headless"]);
    assert_eq!(world.states(), ["merged"; 2]);
    world.write(world.home.join("go"), "");
    world.until("both jobs", || world.read(world.home.join("lived")).len() >= 2);
}

#[test]
fn a_signer_that_never_answers_is_ended_and_the_merge_says_so() {
    let world = World::batch("gate_timeout_s: 1\n", &["a"]);
    world.finish_rows();
    sign_with(&world, "echo $$ >~/signer; exec sleep 600");
    assert_has(world.fails(&["merge", "a"]), "signing: git commit-tree: no answer within 1 s");
    world.wait_ended("signer");
    world.git(&["config", "commit.gpgSign", "false"]);
    world.succeeds(&["merge", "a"]);
    assert!(world.is_on_main("a.txt"));
}

#[test]
fn a_passphrase_prompt_fails_with_its_cause() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    sign_with(&world, "read -r passphrase </dev/tty");
    let mut terminal = world.terminal("herdlane merge a", 300, 24);
    terminal.shows("asked for a passphrase");
    assert_eq!(terminal.ends().code(), Some(1));
}

#[test]
fn so_does_a_prompt_of_the_gate() {
    let world = World::batch("gate: ['read -r passphrase </dev/tty']\n", &["a"]);
    world.finish_rows();
    let mut terminal = world.terminal("herdlane merge a", 300, 24);
    terminal.shows("asked for a passphrase");
    assert_eq!(terminal.ends().code(), Some(1));
}
