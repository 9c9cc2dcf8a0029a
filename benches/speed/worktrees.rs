//! What grows with the number and size of worktrees.

use std::os::unix::fs::MetadataExt;
use std::thread::sleep;
use std::time::Duration;

use herdlane::lane::Lane;
use herdlane::store::Store;

use crate::measure::{median, once, peer, real_world, report, side_by_side};
use crate::support::{World, wait_for};

/// Source files in two levels of folders, 20 to a folder, and ignored build output.
pub fn fill(world: &World, files: usize) {
    for file in 0..files {
        let path = format!("src/part{}/module{}/file{file}.rs", file / 400, file / 20);
        world.write(path, format!("// file {file}\n").repeat(40));
    }
    world.write(".gitignore", "target/\n");
}

/// Lanes that are each one commit ahead and one behind. Every second has an edit and an untracked file.
pub fn busy_lanes(count: usize, files: usize) -> World {
    let world = World::bare();
    let lanes: Vec<String> = (0..count).map(|lane| format!("l{lane}")).collect();
    fill(&world, files);
    let config =
        format!("max_lanes: {count}\nports: 20000-29999\nagent: {{ command: [sleep, '3000'] }}\n");
    world.project(&config, &lanes.iter().map(String::as_str).collect::<Vec<_>>());
    world.succeeds(&["run", "--once", "--headless"]);
    // git reads every file that is as new as the index again and again, which would slow the peers.
    sleep(Duration::from_millis(1100));
    for (index, lane) in lanes.iter().enumerate() {
        let folder = world.lane(lane);
        world.write(folder.join(format!("part{}/new.rs", index + 1)), "new");
        world.git_in(&folder, &["add", "-A"]);
        world.git_in(&folder, &["commit", "-qm", "Work"]);
        world.write(folder.join("target/out"), "built");
        if index % 2 == 0 {
            world.write(folder.join(format!("part{}/new.rs", index + 1)), "edited");
            world.write(folder.join(format!("part{}/untracked.rs", index + 1)), "untracked");
        }
    }
    world.write("later.txt", "later");
    world.git(&["add", "later.txt"]);
    world.git(&["commit", "-qm", "Later"]);
    world
}

pub fn table() {
    let (wt, workmux) = (peer("wt"), peer("workmux"));
    for (lanes, files) in [(32, 5000), (4, 500), (12, 40_000)] {
        let world = busy_lanes(lanes, files);
        let git = "printf '%s\\n' ../repo.lanes/* | xargs -P 2 -I {} git -C {} status --porcelain --branch";
        let mut lines = vec![
            ("herdlane", vec!["herdlane", "status"]),
            ("`git status`, two at a time", vec!["sh", "-c", git]),
        ];
        lines.extend(wt.as_deref().map(|wt| ("`wt list`", vec![wt, "list"])));
        // Only its JSON says whether a worktree is dirty.
        lines.extend(
            workmux
                .as_deref()
                .map(|workmux| ("`workmux list --json`", vec![workmux, "list", "--json"])),
        );
        let commands: Vec<&[&str]> = lines.iter().map(|line| &line.1[..]).collect();
        let times = side_by_side(&world, &commands, 21);
        let peers: Vec<_> =
            lines.iter().map(|line| line.0).zip(times.iter().copied()).skip(1).collect();
        report(
            &format!("Lane table, {lanes} worktrees of {files} files, no watcher"),
            times[0],
            &peers,
        );
        world.succeeds(&["run", "--detach", "--headless"]);
        sleep(Duration::from_secs(2));
        report("The same with a watcher", side_by_side(&world, &commands[..1], 21)[0], &peers);
    }
}

/// From the moment that the base moves to the moment that herdr is told to start the next agent.
pub fn dependant() {
    for (files, merge) in [(50, "auto"), (5000, "auto"), (5000, "ask")] {
        let round = |_| {
            let world = real_world()?;
            fill(&world, files);
            world.project(&format!("merge: {merge}\n"), &["a", "b | a merged"]);
            world.hold("b");
            let bare = once(&world, &["git", "worktree", "add", "-q", "--detach", "../plain"]);
            let _watcher = world.spawn(&["run"]);
            if merge == "ask" {
                world.wait_state("a", "ready");
                world.git(&["merge", "-q", "--no-ff", "--no-edit", "lane/a"]);
            }
            world.wait_begun("b");
            let store = Store::read(&world.repo.join(".git/herdlane/store.db")).unwrap();
            let launch = wait_for("the launch", || store.get::<Lane>("b").unwrap()?.launch);
            let base = world.repo.join(".git/refs/heads/main").metadata().unwrap();
            Some(((launch.at - base.mtime() * 1000 - base.mtime_nsec() / 1_000_000) as f64, bare))
        };
        let Some((ours, bare)) = (0..5).map(round).collect::<Option<(Vec<_>, Vec<_>)>>() else {
            return;
        };
        let by = if merge == "ask" { "by hand" } else { "by the watcher" };
        report(
            &format!("Merged {by} to the next launch, {files} files"),
            median(ours),
            &[("`git worktree add`", median(bare))],
        );
    }
}
