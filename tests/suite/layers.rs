//! Imports point only downward.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up. Modules of one layer do not know each other.
const LAYERS: [&[&str]; 11] = [
    &["error", "text"],
    &["document", "pull"],
    &["config"],
    &["lane"],
    &["schedule", "handover"],
    &["check"],
    &["sys"],
    &["git", "herdr", "claude", "forge", "store", "kit"],
    &["ops"],
    &["view"],
    &["cli"],
];

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("{module} is in no layer"))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Each source file's path, top-level module, and code without its tests.
fn sources() -> Vec<(PathBuf, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let source = |path: PathBuf| {
        let path = path.strip_prefix(&root).unwrap().to_owned();
        let module = Path::new(path.iter().next()?).file_stem()?.to_str()?.to_string();
        let text = fs::read_to_string(root.join(&path)).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next()?.to_string();
        (!["lib", "main"].contains(&&*module)
            && !["tests", "properties"].iter().any(|name| path.to_string_lossy().contains(name)))
        .then_some((path, module, code))
    };
    files(&root).into_iter().filter_map(source).collect()
}

#[test]
fn imports_point_only_downward() {
    let (import, name) = (
        Regex::new(r"crate::(\w+|\{[^;]*\};)").unwrap(),
        Regex::new(r"(?:^|[{,]\s*)([a-z]\w*)").unwrap(),
    );
    for (path, module, code) in sources() {
        for used in import.captures_iter(&code).flat_map(|found| {
            name.captures_iter(&found[1]).map(|name| name[1].to_string()).collect::<Vec<_>>()
        }) {
            assert!(
                used == module || layer(&used) < layer(&module),
                "{} uses {used}",
                path.display()
            );
        }
    }
}

#[test]
fn decisions_have_no_io_and_only_the_cli_reads_the_environment() {
    let effects = Regex::new(
        r"std::(fs|net|process|thread)|\b(tokio|Instant|SystemTime)\b|::now\(\)|\basync\b",
    )
    .unwrap();
    let environment = Regex::new(r"env::(vars?|var_os|args|current_dir|home_dir)\b").unwrap();
    for (path, module, code) in sources() {
        assert!(
            layer(&module) >= layer("sys") || !effects.is_match(&code),
            "{} has effects",
            path.display()
        );
        assert!(
            module == "cli" || !environment.is_match(&code),
            "{} reads the environment",
            path.display()
        );
    }
}
