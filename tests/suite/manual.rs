//! The docs against the program, and against each other.

use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::support::World;
use crate::support::project::BATCH;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

/// The help of every command at or below `words`.
fn reference(world: &World, words: &[&str]) -> String {
    let help = world.succeeds(&[words, &["-h"]].concat());
    if let Some((_, listed)) = help.split_once("Commands:\n") {
        let names = listed.lines().map_while(|line| line.split_whitespace().next());
        let below = names.filter(|name| *name != "help");
        return below.map(|name| reference(world, &[words, &[name]].concat())).collect();
    }
    let name = words.join(" ");
    assert!(help.contains(&format!("Example: herdlane {name}")), "{name} has no example");
    let (about, usage) = help.split_once("\n\nUsage: ").unwrap();
    let lines = usage.lines().map(str::trim_end).filter(|line| {
        !(["", "Arguments:", "Options:"].contains(line) || line.contains("-h, --help"))
    });
    format!("\n### {name}\n\n{about}.\n\n```text\n{}\n```\n", lines.collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_reference_is_the_real_help() {
    let (written, heading) = (page("docs/commands.md"), "\n## Reference\n");
    let prose = written.split(heading).next().unwrap();
    let wanted = [prose, heading, &reference(&World::bare(), &[])].concat();
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return fs::write(Path::new(ROOT).join("docs/commands.md"), wanted).unwrap();
    }
    assert!(written == wanted, "the help has changed: INSTA_UPDATE=always cargo test manual");
}

#[test]
fn every_json_field_is_described() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.fails(&["run", "--headless"]);
    let written = page("docs/commands.md");
    let commands = ["status --all", "run --dry-run", "summary", "log", "brief --lane a", "doctor"];
    for command in commands.into_iter().chain(["diff a", "clean --dry-run"]) {
        let args: Vec<_> = command.split(' ').chain(["--json"]).collect();
        let output = world.herdlane(&args).output().unwrap();
        let mut values = vec![serde_json::from_slice::<Value>(&output.stdout).unwrap()];
        while let Some(value) = values.pop() {
            values.extend(value.as_array().into_iter().flatten().cloned());
            for (field, inner) in value.as_object().into_iter().flatten() {
                assert!(written.contains(&format!("`{field}`")), "{command} has {field}");
                values.push(inner.clone());
            }
        }
    }
}

#[test]
fn the_readme_links_every_page() {
    let link = Regex::new(r"\]\(docs/([\w-]+\.md)").unwrap();
    let readme = page("README.md");
    let linked: Vec<_> = link.captures_iter(&readme).map(|found| found[1].to_string()).collect();
    for file in fs::read_dir(Path::new(ROOT).join("docs")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(linked.contains(&name), "{name} is not linked");
    }
}
