//! From a finished row to the base.

use std::path::Path;

use crate::measure::{median, once, report, side_by_side};
use crate::support::World;

/// About 2 kB of code or, for every fifth file, of tests.
fn source(file: usize, version: usize) -> (String, String) {
    let part = |n| match file % 5 {
        0 => format!(
            "test('case {n}', () => {{\n  expect(sum({file}, {n})).toBe({version});\n}});\n"
        ),
        _ => format!("export function step{n}(x) {{\n  return x * {file} + {n} + {version};\n}}\n"),
    };
    let kind = if file.is_multiple_of(5) { "test.ts" } else { "ts" };
    (format!("part1/{}/{file}.{kind}", file / 50), (0..36).map(part).collect())
}

/// A row that has edited all of its files, and is not inspected yet.
fn finished(files: usize) -> World {
    let world = World::batch("", &["a"]);
    let write = |folder: &Path, version| {
        (0..files)
            .map(|file| source(file, version))
            .for_each(|(path, text)| world.write(folder.join(path), text))
    };
    write(&world.repo, 0);
    world.commit("Code");
    world.hold("a");
    world.succeeds(&["run", "--once", "--headless"]);
    write(&world.lane("a"), 1);
    world.release("a");
    world.wait_state("a", "ready");
    world
}

pub fn landing() {
    for files in [10, 1000, 10_000] {
        let world = finished(files);
        let lines: [&[&str]; 2] =
            [&["herdlane", "diff", "a"], &["git", "diff", "--stat", "--patch", "main...lane/a"]];
        let times = side_by_side(&world, &lines, 7);
        report(
            &format!("`diff`, with its inspection, {files} files"),
            times[0],
            &[("`git diff`", times[1])],
        );
        let merge = |_| once(&finished(files), &["herdlane", "merge", "a"]);
        let rounds = if files > 1000 { 1 } else { 3 };
        report(
            &format!("`merge`: inspection, landing and clean-up, {files} files"),
            median((0..rounds).map(merge).collect()),
            &[],
        );
    }
}
