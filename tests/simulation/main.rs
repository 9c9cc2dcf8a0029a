//! The real deciding, dispatching and typing in a made-up world, on a virtual clock. `docs/reliability.md` describes it.

mod agent;
mod cheating;
mod checker;
mod clock;
mod git;
mod judging;
mod landing;
mod machine;
mod mishaps;
mod operator;
mod project;
mod rulings;
mod watcher;
mod world;

use std::collections::BTreeMap;

use herdlane::config::{Config, Merge, Reviewer};
use herdlane::lane::{MINUTE, SECOND, Time};

use checker::Invariant;
use clock::{Dice, Sim};
use mishaps::{HUMAN, LANDING, MACHINE, Mishap};
use watcher::Policy;
use world::{START, World};

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Plays until the board is merged and cleaned up after `calm`, or until an invariant breaks.
fn play(sim: &Sim, calm: Time, deadline: Time, patience: Time) {
    sim.with(|world| {
        world.wake(0);
        world.attend(Vec::new());
    });
    sim.play(|world| {
        let (watcher, decision) = (&world.watcher, world.watcher.decision.clone());
        let is_over = world.now > START + calm
            && world.rows.iter().all(|row| row.phases & !world.merged() == 0)
            && world.checker.undone == 0
            && decision.all_merged()
            && watcher.jobs.is_empty()
            && world.store.lanes.values().all(|lane| lane.kept.is_some());
        world.check_idleness(patience);
        world.require(world.now < START + deadline, Invariant::Progress, || {
            let rows = decision
                .outcomes
                .iter()
                .map(|outcome| format!("{} {:?}", outcome.state, outcome.reason));
            format!("the board does not finish: {:?}", rows.collect::<Vec<_>>())
        });
        is_over || world.checker.breach.is_some()
    });
}

/// A random board, a stretch of faults, and then none.
fn stormy(seed: u64, story: bool) -> Sim {
    let mut dice = Dice(seed);
    let (count, lanes) = (1 + dice.below(8), 1 + dice.below(5));
    // Short rows reach inspection, review and the gate while the faults last.
    let is_about_landing = dice.one_in(3);
    let longest = if is_about_landing { 6 * SECOND } else { 40 * SECOND };
    let mut rows = project::rows(&mut dice, count, lanes, 2 * SECOND..longest);
    for row in &mut rows {
        (row.approval, row.other_model) = (dice.one_in(12), dice.one_in(4));
    }
    let mut config = Config {
        merge: [Merge::Auto, Merge::Auto, Merge::Ask, Merge::Ask, Merge::Pr][dice.below(5)],
        max_lanes: 1 + dice.below(4),
        review: dice.one_in(if is_about_landing { 2 } else { 4 }).then(Reviewer::default),
        ..Config::default()
    };
    config.agent.command.extend(dice.one_in(6).then(|| "work".into()));
    let mut mishaps = [&MACHINE[..], if dice.one_in(3) { &[] } else { &HUMAN }].concat();
    let rarity = 1 + dice.below(3);
    mishaps.retain(|_| dice.one_in(rarity));
    if is_about_landing {
        mishaps.retain(|mishap| !LANDING.contains(mishap));
        mishaps.extend(LANDING.into_iter().filter(|_| !dice.one_in(5)));
    }
    let slow = [Mishap::LostEvent, Mishap::Slowness].iter().any(|mishap| mishaps.contains(mishap));
    let (calm, pause) = (dice.time(30 * SECOND..5 * MINUTE), dice.time(SECOND..10 * SECOND));

    let sim = World::create(dice, rows, config);
    sim.with(|world| {
        let setting = format!("{:?}, {mishaps:?}", (world.config.merge, world.config.max_lanes));
        world.story = story
            .then(|| vec![setting, project::plan(&world.rows, 0), project::board(&world.rows)]);
        world.allow(mishaps);
        world.make_trouble(pause);
        world.later(calm..calm + 1, |world| {
            world.tell(format_args!("the faults stop"));
            world.allow(Vec::new());
            world.board = Some(world.rows.clone());
            world.notice(150);
        });
    });
    play(&sim, calm, calm + 45 * MINUTE, if slow { 45 * SECOND } else { 3 * SECOND });
    sim
}

#[test]
fn no_fault_breaks_an_invariant() {
    let only = setting("HERDLANE_SEED");
    let seeds = only.map_or(0..setting("HERDLANE_SEEDS").unwrap_or(200), |seed| seed..seed + 1);
    let mut breaches = BTreeMap::<_, u32>::new();
    let (mut rows, mut faults, mut crashes, mut decisions, mut time) = (0, 0, 0, 0, 0);
    for seed in seeds.clone() {
        stormy(seed, only.is_some()).with(|world| {
            world.story.iter().flatten().for_each(|line| println!("{line}"));
            if let Some((invariant, what)) = world.checker.breach.take() {
                println!("seed {seed} breaks {invariant:?}: {what:.400}");
                *breaches.entry(invariant).or_default() += 1;
            }
            rows += world.rows.len();
            faults += world.struck;
            crashes += u64::from(world.watcher.life);
            decisions += world.checker.decisions;
            time += world.now - START;
        });
    }
    let hours = time / (60 * MINUTE);
    println!(
        "seeds {seeds:?}: {rows} rows, {faults} faults, {crashes} crashes, {decisions} decisions, {hours} hours"
    );
    assert!(breaches.is_empty(), "{breaches:?}; HERDLANE_SEED=<seed> tells one seed's story");
}

#[test]
fn a_seed_always_tells_the_same_story() {
    let story = || stormy(7, true).with(|world| world.story.take().unwrap());
    assert_eq!(story(), story());
}

/// 24 rows of 5 to 60 minutes in 8 lanes, with 4 slots and no faults.
fn total_time(seed: u64, policy: Policy) -> f64 {
    let mut dice = Dice(seed);
    let rows = project::rows(&mut dice, 24, 8, 5 * MINUTE..60 * MINUTE);
    let sim = World::create(dice, rows, Config { merge: Merge::Auto, ..Config::default() });
    sim.with(|world| world.watcher.policy = policy);
    let day = 24 * 60 * MINUTE;
    play(&sim, 0, day, if policy == Policy::Waves { day } else { 3 * SECOND });
    sim.with(|world| {
        assert_eq!(world.checker.breach, None, "seed {seed}");
        (world.now - START) as f64 / MINUTE as f64
    })
}

#[test]
fn a_board_ends_sooner_than_in_waves() {
    let boards = setting("HERDLANE_BOARDS").unwrap_or(1);
    let times = |policy| (0..boards).map(|seed| total_time(seed, policy)).collect::<Vec<_>>();
    let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
    let own = times(Policy::LongestChain);
    println!("{boards} boards, longest chain first: {:.0} min", mean(&own));
    for (name, policy) in [("row order", Policy::RowOrder), ("waves", Policy::Waves)] {
        let other = times(policy);
        let count = |holds: fn(f64) -> bool| {
            own.iter().zip(&other).filter(|(own, other)| holds(*other / *own)).count()
        };
        let (slower, faster) = (count(|ratio| ratio > 1.01), count(|ratio| ratio < 0.99));
        let ratio = mean(&other) / mean(&own);
        println!(
            "{name}: {:.0} min, {ratio:.2} times; over 1% slower on {slower}, faster on {faster}",
            mean(&other)
        );
        assert!(policy != Policy::Waves || slower as u64 * 2 > boards);
    }
}
