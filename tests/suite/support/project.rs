//! Plans, boards and a scripted worker for a world.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::World;

pub const PLAN: &str = "docs/plans/plan.md";
pub const BOARD: &str = "docs/plans/one/board.md";
/// Runs `worker.sh`, from an agent's Bash tool or a shell.
pub const WORK: &str = r#"sh "$HOME/worker.sh""#;
/// The config that makes `worker.sh` the batch worker.
pub const BATCH: &str = "agent: { command: [sh, -c, 'sh \"$HOME/worker.sh\"'] }\n";

/// Phases 1 to `count`, independent of each other, with one box each.
pub fn plan(count: usize) -> String {
    let entries: String = (1..=count).map(|n| format!("| {n} | — | `part{n}/` | — |\n")).collect();
    let phases: String =
        (1..=count).map(|n| format!("\n### Phase {n}: Part\n\n- [ ] Do part {n}\n")).collect();
    format!(
        "# Plan\n\n| Phase | Depends on | Writes | Serial marker |\n|---|---|---|---|\n{entries}{phases}"
    )
}

/// Row n works on phase n of `PLAN`. Each row is `lane` or `lane | starts after`, with `| model` if wanted.
pub fn board(rows: &[&str]) -> String {
    let row = |(index, row): (usize, &&str)| {
        let mut cells = row.split('|').map(str::trim);
        let mut cell = || cells.next().unwrap_or_default();
        format!(
            "| {} | – | [plan](../plan.md) | {} | {} | {} |\n",
            cell(),
            index + 1,
            cell(),
            cell()
        )
    };
    let rows: String = rows.iter().enumerate().map(row).collect();
    format!(
        "## Lanes\n\n| Lane | Port | Plan | Phases | Starts after | Model |\n|---|---|---|---|---|---|\n{rows}"
    )
}

/// The rule by which an agent does its row whenever herdlane prompts it.
pub fn works() -> Value {
    json!({"when": "herdlane:(implement|continue)", "steps": [{"bash": WORK}, {"say": "Done."}]})
}

/// The step in which an agent opens a dialog that asks "Which db?".
pub fn asks() -> Value {
    let options =
        ["pg", "sqlite"].map(|label| json!({"label": label, "description": "A database"}));
    let question =
        json!({"question": "Which db?", "header": "DB", "multiSelect": false, "options": options});
    json!({"tool": "AskUserQuestion", "input": {"questions": [question]}})
}

impl World {
    /// A project without herdr, whose rows are done by `worker.sh` as a batch worker.
    pub fn batch(config: &str, rows: &[&str]) -> Self {
        let world = Self::bare();
        world.project(&format!("{BATCH}{config}"), rows);
        world
    }

    /// Under `merge: ask`, works until every row is ready or waits for a merge.
    #[track_caller]
    pub fn finish_rows(&self) {
        assert_has(self.fails(&["run", "--headless"]), "no row can move");
    }

    /// No lane has a worktree or a branch.
    #[track_caller]
    pub fn assert_no_lanes(&self) {
        assert!(!self.root.join("repo.lanes").exists());
        assert_eq!(self.git(&["branch", "--list", "lane/*"]), "");
    }

    /// Waits for the end of the process whose id is in this file of the home.
    #[track_caller]
    pub fn wait_ended(&self, file: &str) {
        let pid = sysinfo::Pid::from_u32(self.read(self.home.join(file)).trim().parse().unwrap());
        self.until("the process to end", || {
            let mut system = sysinfo::System::new().unwrap();
            system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
            system.process(pid).is_none_or(|it| it.status() == sysinfo::ProcessStatus::Zombie)
        });
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: impl AsRef<std::path::Path>, code: &str) {
        let path = self.repo.join(path);
        // A file that this process has had open for writing can be busy in another test's child.
        let draft = self.root.join("tmp/script");
        self.write(&draft, format!("#!/bin/sh\n{code}\n"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let paths = [draft.to_str().unwrap(), path.to_str().unwrap()];
        self.command("install", &["-m", "755", paths[0], paths[1]]).assert().success();
    }

    /// Commits a config, a plan and a board with these rows, and has agents do their rows.
    pub fn project(&self, config: &str, rows: &[&str]) {
        self.write(PLAN, plan(rows.len()));
        self.write(BOARD, board(rows));
        self.configure(config);
    }

    /// Commits a config with whatever else is there. Each world gets ports of its own.
    pub fn configure(&self, config: &str) {
        static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        let block =
            std::process::id() * 37 + NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let first = 10_000 + block % 500 * 40;
        let ports = if config.contains("ports:") {
            String::new()
        } else {
            format!("ports: {first}-{}\n", first + 39)
        };
        self.write(".herdlane.yaml", ports + config);
        self.write(self.home.join("worker.sh"), include_str!("worker.sh"));
        self.rules(json!([works()]));
        self.commit("Plan");
    }

    pub fn lane(&self, name: &str) -> PathBuf {
        self.root.join("repo.lanes").join(name)
    }

    /// Keeps the lane's worker busy until `release`.
    pub fn hold(&self, lane: &str) {
        self.write(self.home.join("hold").join(lane), "");
    }

    pub fn release(&self, lane: &str) {
        std::fs::remove_file(self.home.join("hold").join(lane)).unwrap();
    }

    /// Shell code that the lane's worker runs before it works. `$brief`, `$plan` and `$row` are set,
    /// and it can `tick` and `save`.
    pub fn before_work(&self, lane: &str, script: &str) {
        self.write(self.home.join("before").join(lane), script);
    }

    /// Shell code that the lane's worker runs after its commit.
    pub fn after_work(&self, lane: &str, script: &str) {
        self.write(self.home.join("after").join(lane), script);
    }

    /// `begin <lane> <row> port <port>` and `end <lane> <row>`, in the order in which they happened.
    pub fn worked(&self) -> Vec<String> {
        std::fs::read_to_string(self.home.join("worked"))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    pub fn wait_begun(&self, lane: &str) {
        self.until(&format!("{lane} to begin"), || {
            self.worked().iter().any(|line| line.starts_with(&format!("begin {lane} ")))
        });
    }

    /// The brief that the lane's worker has last read.
    pub fn brief(&self, lane: &str) -> String {
        self.read(self.home.join(format!("brief-{lane}")))
    }

    pub fn is_on_main(&self, path: &str) -> bool {
        !self.git(&["ls-tree", "main", "--", path]).is_empty()
    }

    /// Each row's state.
    pub fn states(&self) -> Vec<String> {
        super::items(&self.status()["rows"])
            .iter()
            .map(|row| super::text(&row["state"]).into())
            .collect()
    }

    /// Runs herdlane, which must succeed, and returns all that it printed.
    #[track_caller]
    pub fn succeeds(&self, args: &[&str]) -> String {
        printed(self.herdlane(args).assert().success().get_output())
    }

    /// Runs herdlane, which must exit with 1, and returns all that it printed.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        printed(self.herdlane(args).assert().code(1).get_output())
    }
}

pub fn printed(output: &std::process::Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "expected {part:?} in:\n{text}");
}
