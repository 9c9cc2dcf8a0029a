//! The rules of `docs/architecture.md` that the compiler does not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up. Modules of one layer do not know each other.
const LAYERS: &[&[&str]] = &[
    &["commit", "error", "text"],
    &["diagnosis", "document", "pull"],
    &["config"],
    &["lane"],
    &["schedule", "handover"],
    &["check", "inspection"],
    &["sys"],
    &["git", "herdr", "forge", "store", "kit"],
    &["agent"],
    &["repo"],
    &["history", "pane"],
    &["plans"],
    &["workspace"],
    &["landing", "observe", "worker"],
    &["report", "review"],
    &["watcher"],
    &["commands"],
    &["view"],
    &["cli"],
];

fn layer(module: &str) -> usize {
    let top = module.split("::").next().unwrap();
    LAYERS
        .iter()
        .position(|layer| layer.contains(&top))
        .unwrap_or_else(|| panic!("{top} is in no layer"))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// By module, such as `worker::tasks`: its code without comments and tests.
fn sources() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let source = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        let module = name.to_str()?.trim_end_matches("/mod").replace('/', "::");
        let is_test = ["tests", "properties"].iter().any(|name| module.contains(name));
        let text = fs::read_to_string(&path).unwrap();
        let code = comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next()?, "").into();
        (!is_test && !["lib", "main"].contains(&&*module)).then_some((module, code))
    };
    files(&root).into_iter().filter_map(source).collect()
}

/// For each module, the others that it names. A path counts for the longest module that it begins with.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let sources = sources();
    let path = Regex::new(r"\b((?:\w+::)+)(\w+|\{[^;]*\};)").unwrap();
    let uses = |(module, code): (&String, &String)| {
        let mut used = BTreeSet::new();
        for found in path.captures_iter(code) {
            for last in
                found[2].trim_matches(['{', '}', ';']).split(',').filter(|it| !it.trim().is_empty())
            {
                let mut parts: Vec<&str> = module.split("::").collect();
                for part in found[1].split_terminator("::").chain(last.trim().split("::")) {
                    match part {
                        "crate" => parts.clear(),
                        "super" => _ = parts.pop(),
                        part => parts.push(part),
                    }
                }
                let mut beginnings = (1..=parts.len()).rev().map(|end| parts[..end].join("::"));
                used.extend(
                    beginnings
                        .find(|name| sources.contains_key(name))
                        .filter(|name| name != module),
                );
            }
        }
        (module.clone(), used)
    };
    sources.iter().map(uses).collect()
}

#[test]
fn imports_point_only_downward() {
    for (module, used) in imports() {
        for used in used {
            let is_sibling = used.split("::").next() == module.split("::").next();
            assert!(is_sibling || layer(&used) < layer(&module), "{module} uses {used}");
        }
    }
}

#[test]
fn no_files_with_effects_import_each_other() {
    let mut left = imports();
    left.retain(|module, _| layer(module) >= layer("agent") && layer(module) != layer("view"));
    assert!(left["worker::dispatch"].contains("worker::launch"));
    while let Some(free) =
        left.iter().find(|(_, used)| !used.iter().any(|it| left.contains_key(it)))
    {
        left.remove(&free.0.clone());
    }
    assert!(left.is_empty(), "there is a cycle among {:?}", left.keys());
}

#[test]
fn only_its_own_folder_knows_an_agent() {
    let knows = Regex::new(
        r#"(?i)claude_|claude::|"claude"|"/herdlane:|"/exit|"--(resume|settings|model)\b"#,
    )
    .unwrap();
    for (module, code) in sources() {
        // A plan's cells name models, whatever runs them.
        let code = code.replace("is_claude_model", "");
        assert!(
            layer(&module) == layer("agent") || !knows.is_match(&code),
            "{module} knows Claude Code"
        );
    }
}

#[test]
fn decisions_have_no_io_and_only_the_cli_reads_the_environment() {
    let effects = Regex::new(
        r"std::(fs|net|process|thread)|\b(tokio|Instant|SystemTime)\b|::now\(\)|\basync\b",
    )
    .unwrap();
    let environment = Regex::new(r"env::(vars?|var_os|args|current_dir|home_dir)\b").unwrap();
    for (module, code) in sources() {
        assert!(layer(&module) >= layer("sys") || !effects.is_match(&code), "{module} has effects");
        assert!(
            layer(&module) == layer("cli") || !environment.is_match(&code),
            "{module} reads the environment"
        );
    }
}
