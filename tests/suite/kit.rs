//! `init`, and the texts that it installs.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::json;

use crate::support::World;
use crate::support::project::{assert_has, printed};

const SKILL: &str = ".claude/skills/plan/SKILL.md";

fn texts_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { texts_in(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn skills(folder: PathBuf) -> Vec<String> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

/// The installed template, with something in place of each `{…}` and a number for `N`.
pub fn filled_template(world: &World) -> String {
    let template = world.read(".claude/skills/plan/references/template.md");
    let template = Regex::new(r"`\{(command|Befehl)[^}]*\}`")
        .unwrap()
        .replace_all(&template, "`test -d docs`");
    let filled = Regex::new(r"\{(\w+) ?([^}]*)\}").unwrap().replace_all(&template, "$1-$2");
    Regex::new(r"\bN\b").unwrap().replace_all(&filled, "3").into()
}

#[test]
fn init_proposes_a_config_and_leaves_the_choices_open() {
    let world = World::bare();
    world.git(&["branch", "-m", "1.10"]);
    world.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    world.write("package-lock.json", "{}");
    assert_has(world.fails(&["init", "--check"]), &format!("missing {SKILL}"));
    assert!(!world.repo.join(".claude").exists());
    assert_has(world.succeeds(&["init"]), "base:  1.10\n  setup: npm ci\n  gate:  npm run test\n");
    assert_has(world.read(SKILL), "Nothing has to be on 1.10");
    let first = world.read(".herdlane.yaml");
    assert!(!first.contains("merge:"));
    world.succeeds(&["init", "--merge", "auto", "--permission-mode", "accept-edits"]);
    assert_eq!(
        world.read(".herdlane.yaml"),
        first + "merge: auto\nagent:\n  permission_mode: acceptEdits\n"
    );
    assert_eq!(world.succeeds(&["init", "--check"]), "the kit is current\n");

    world.write(".herdlane.yaml", "{base: main}\n");
    assert_has(world.fails(&["init", "--merge", "pr"]), "by hand");
    assert_eq!(world.read(".herdlane.yaml"), "{base: main}\n");
}

#[test]
fn init_renews_only_what_nobody_has_edited() {
    let world = World::bare();
    let (own, edited) = (".claude/skills/grill/SKILL.md", ".claude/skills/implement/SKILL.md");
    world.write(own, "Mine.\n");
    world.succeeds(&["init"]);
    let changed = world.read(edited) + "Never use tabs.\n";
    world.write(edited, &changed);
    world.write(SKILL, world.read(SKILL).replace('\n', "\r\n"));
    assert_has(
        world.succeeds(&["init", "--check"]),
        &format!("kept {edited}, which you have edited\n"),
    );

    world.write(".herdlane.yaml", "plans: { directory: planning }\n");
    assert_has(world.fails(&["init", "--check"]), &format!("outdated {SKILL}"));
    assert_has(world.succeeds(&["init"]), "move your edits to .claude/project/");
    assert_has(world.read(SKILL), "`planning/YYYY");
    assert_eq!((world.read(own), world.read(edited)), ("Mine.\n".into(), changed));
    world.fails(&["init", "--check"]);
    fs::remove_file(world.repo.join(edited)).unwrap();
    world.succeeds(&["init"]);
    world.succeeds(&["init", "--check"]);
}

#[test]
fn init_adds_to_the_settings_once_and_steering_only_with_a_permission_mode() {
    let (world, path) = (World::bare(), ".claude/settings.json");
    let own = "{\n\t\"model\": \"x\",\n\t\"permissions\": {\"allow\": [\n\t\t\"Read\"\n\t]}\n}";
    world.write(path, own);
    world.succeeds(&["init"]);
    let added = world.read(path);
    let others: Vec<_> = added.lines().filter(|line| !line.contains("herdlane")).collect();
    assert_eq!(others.join("\n"), own);
    assert!(added.contains("\t\t\"Bash(herdlane status:*)\",\n") && !added.contains("send"));
    world.write(path, own);
    world.succeeds(&["init"]);
    assert_eq!(world.read(path), own);
    world.succeeds(&["init", "--permission-mode", "auto"]);
    assert_has(world.read(path), "Bash(herdlane send:*)");
}

#[test]
fn each_template_passes_the_check_once_filled() {
    let renamed = "headings: { phase: Step, writes: Touches, decisions: Choices, lanes: Tracks, status: State }\n";
    for (config, header) in [
        ("", "Starts after"),
        ("plans: { language: de }\n", "Startet nach"),
        (renamed, "## Tracks"),
    ] {
        let world = World::bare();
        world.write(".herdlane.yaml", config);
        world.succeeds(&["init"]);
        world.write("docs/plans/p.md", filled_template(&world));
        let lanes = world.succeeds(&["lanes", "docs/plans/p.md", "--board", "one"]);
        assert_has(&lanes, header);
        assert_has(&lanes, "P1 → P2 → P3");
        assert_eq!(world.succeeds(&["check"]), "0 errors, 0 warnings in 1 plan and 1 board\n");
    }
}

/// Whether the words after `herdlane` start with a command, and it has each flag among them.
fn exists(world: &World, words: &str) -> Result<(), String> {
    let help = |command: &[&str]| {
        let output = world.herdlane(command).arg("--help").output().unwrap();
        output.status.success().then(|| printed(&output)).ok_or(format!("no command {command:?}"))
    };
    let words: Vec<_> =
        words.split([' ', '[', ']', '=', ':']).filter(|word| !word.is_empty()).collect();
    let (mut command, mut text) = (Vec::new(), help(&[])?);
    while text.contains("\nCommands:")
        && let Some(word) =
            words.get(command.len()).filter(|word| word.starts_with(char::is_lowercase))
    {
        let mut choices: Vec<_> =
            word.split(['|', '\\']).filter(|choice| !choice.is_empty()).collect();
        let last = choices.pop().unwrap();
        choices
            .iter()
            .try_for_each(|choice| help(&[&command[..], &[*choice]].concat()).map(drop))?;
        command.push(last);
        text = help(&command)?;
    }
    let flags =
        words.iter().take_while(|word| **word != "--").filter(|word| word.starts_with("--"));
    let unknown = flags
        .into_iter()
        .find(|flag| !text.split([' ', '\n', '=', ',']).any(|known| known == **flag));
    unknown.map_or(Ok(()), |flag| Err(format!("no flag {flag}")))
}

#[test]
fn every_command_flag_and_skill_that_a_text_names_exists() {
    let world = World::bare();
    world.succeeds(&["init"]);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let commands = world.succeeds(&["--help"]);
    let commands: Vec<_> = Regex::new(r"(?m)^  ([a-z]+)  ")
        .unwrap()
        .captures_iter(&commands)
        .map(|found| found[1].to_string())
        .collect();
    // In code marks, in a tool's permission, in a hook, and at the start of a line in a shell block.
    let long = Regex::new(
        r#"(?:`|Bash\(|command: |\n\$ |\n\$\$)herdlane ((?:[^`)}\n#;&<>"']|"[^"\n]*")+)"#,
    )
    .unwrap();
    let short = Regex::new(&format!(r"`((?:{}) [^`]*--[^`]*)`", commands.join("|"))).unwrap();
    let (shell, quote) =
        (Regex::new(r"(?s)```sh\n.*?```").unwrap(), Regex::new(r#""[^"]*""#).unwrap());
    let skill = Regex::new(r"`/([a-z][a-z-]+)[` ]").unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for path in
        [texts_in(&root.join("kit")), texts_in(&root.join("docs")), vec![root.join("README.md")]]
            .concat()
    {
        let text = fs::read_to_string(&path).unwrap();
        let text = shell.replace_all(&text, |block: &regex::Captures| {
            block[0].replace("\nherdlane", "\n$$herdlane")
        });
        for found in long.captures_iter(&text).chain(short.captures_iter(&text)) {
            let words =
                quote.replace_all(found[1].split(" | ").next().unwrap(), "TEXT").into_owned();
            if seen.insert(words.clone()) {
                exists(&world, &words)
                    .unwrap_or_else(|why| panic!("{}: herdlane {words}: {why}", path.display()));
            }
        }
        for found in skill.captures_iter(&text).filter(|_| path.starts_with(root.join("kit"))) {
            let file = world.repo.join(".claude/skills").join(&found[1]);
            assert!(
                file.exists() || &found[1] == "clear",
                "{}: no skill {}",
                path.display(),
                &found[1]
            );
        }
    }
    assert!(seen.contains("init --merge MODE --permission-mode MODE") && seen.contains("hook "));
    assert!(exists(&world, "lanes PLAN --bord X").is_err() && exists(&world, "lane").is_err());
}

#[test]
fn claude_code_expands_each_skill_of_the_project_and_of_a_lane() {
    let world = World::new();
    world.project("", &["a"]);
    world.write(".claude/project/uncle-bob.md", "Mind the hexagon.\n");
    world.rules(json!([{"when": "herdlane:implement lane", "steps": [{"say": "Which colour?"}]}]));
    world.succeeds(&["init"]);
    world.succeeds(&["run", "--once"]);
    world.wait_prompt("lane a");
    assert_has(world.succeeds(&["brief", "--lane", "a"]), "Mind the hexagon.");
    let lane = world.status()["rows"][0]["pane"].as_str().unwrap().to_string();
    let own = world.start_agent("own", &[]);
    for (pane, prefix, folder) in
        [(own, "", ".claude/skills"), (lane, "herdlane:", ".git/herdlane/plugin/skills")]
    {
        let names = skills(world.repo.join(folder));
        assert!(names.len() >= 8);
        for name in names {
            let (line, answer) = (format!("/{prefix}{name} the-subject"), format!("Saw {name}."));
            world.rules(json!([{"when": "the-subject", "steps": [{"say": answer}]}]));
            world.wait_agent(&pane, "idle");
            world.submit(&pane, &line);
            let expanded = world.wait_prompt(&line).skill.unwrap();
            assert_has(&expanded, &format!("`.claude/project/{name}.md`"));
            assert_has(&expanded, "the-subject");
            assert!(!expanded.contains("{{") && !expanded.contains("$ARGUMENTS"), "{expanded}");
            world.wait_screen(&pane, &answer);
        }
    }
}
