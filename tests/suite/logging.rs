//! Logs stay small, and keep their end.

use crate::support::World;

#[test]
fn a_chatty_gate_and_a_chatty_worker_leave_bounded_logs() {
    let chatter = "yes $(printf %01000d 0) | head -n 25000; echo last words";
    let world =
        World::batch(&format!("merge: auto\ngate: ['{chatter}']\n"), &["a", "↳ | User: go"]);
    world.after_work("a", chatter);
    world.finish_rows();
    assert!(world.is_on_main("a.txt"));
    for name in ["gate.log", "worker.log"] {
        let log = world.read(format!(".git/herdlane/lanes/a/{name}"));
        assert!((4 << 20..12 << 20).contains(&log.len()), "{name} has {} bytes", log.len());
        assert!(log.starts_with("[herdlane has dropped the earlier output]\n"), "{name}");
        assert!(log.ends_with("0\nlast words\n"), "{name}");
    }
}
