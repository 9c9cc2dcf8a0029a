//! `cargo bench [NAME…]` prints the tables of `docs/performance.md`, which also gives the method.

mod agents;
mod commands;
mod landing;
mod measure;
#[allow(dead_code)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod worktrees;

const BENCHES: [(&str, fn()); 9] = [
    ("handover", agents::handover),
    ("start", agents::start),
    ("dependant", worktrees::dependant),
    ("table", worktrees::table),
    ("watcher", agents::watcher),
    ("landing", landing::landing),
    ("tasks", commands::tasks),
    ("documents", commands::documents),
    ("lanes", commands::lanes),
];

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, bench) in BENCHES {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            bench();
        }
    }
}
