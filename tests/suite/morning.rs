//! What a person reads after a board has run alone.

use serde_json::Value;

use crate::support::project::assert_has;
use crate::support::{World, items};

fn json_of(world: &World, args: &[&str]) -> Value {
    serde_json::from_str(&world.succeeds(&[args, &["--json"]].concat())).unwrap()
}

#[test]
fn the_log_begins_where_it_is_asked_to() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    let (before, moment) = (json_of(&world, &["log"]), jiff::Timestamp::now().to_string());
    world.succeeds(&["merge", "a"]);
    world.succeeds(&["run", "--headless"]);
    let (all, later) = (json_of(&world, &["log"]), json_of(&world, &["log", "--since", &moment]));
    assert_eq!(items(&later["events"]), &items(&all["events"])[items(&before["events"]).len()..]);
    assert_has(&later, "every row is merged");
    assert_eq!(json_of(&world, &["log", "--since", "1h"]), all);
    world.herdlane(&["log", "--since", "dusk"]).assert().code(2);
}
