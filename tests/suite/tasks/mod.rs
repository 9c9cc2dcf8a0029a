//! Task plans, alone and on a board.

mod branches;
mod giving_up;
mod reading;
mod rows;
mod running;
mod safety;
mod several;
mod wrapping_up;
mod writing;

use serde_json::{Value, json};

use crate::support::World;

const PLAN: &str = ".rafa/plans/PLAN-loans.md";
const TRACKER: &str = ".rafa/plans/PLAN_TRACKER-loans.md";
const RUN: &[&str] = &["tasks", "run", "loans"];

fn report(yaml: &str) -> Value {
    json!({"say": format!("That is all.\n\n```rafa:report\n{yaml}\n```")})
}

fn done() -> Value {
    report("status: done")
}

/// A rule for the task that starts with `task`.
fn on(task: &str, steps: &[Value]) -> Value {
    json!({"when": format!("^Your task: {}", regex::escape(task)), "steps": steps})
}

fn bash(command: &str) -> Value {
    json!({"bash": command})
}

/// The task `Add <name>` writes the file of that name.
fn adds(name: &str) -> Value {
    adds_with(name, "")
}

fn adds_with(name: &str, yaml: &str) -> Value {
    let write = bash(&format!("echo {name} >>{name}"));
    on(&format!("Add {name}"), &[write, report(&format!("status: done\n{yaml}"))])
}

fn change(level: &str, summary: &str) -> String {
    format!("changes: [{{level: {level}, summary: {summary}}}]")
}

/// Shell code that makes `$HOME/<name>.held` and waits for `$HOME/<name>.go`.
fn hold(name: &str) -> String {
    format!(r#"touch "$HOME/{name}.held"; until [ -e "$HOME/{name}.go" ]; do sleep 0.05; done"#)
}

impl World {
    /// An ignored plan, on a branch of its own.
    fn task_plan(&self, plan: &str) {
        self.write(".gitignore", ".rafa/\n");
        self.write(PLAN, plan);
        self.commit("Ignore plans");
        self.git(&["switch", "-qc", "work"]);
    }

    /// The subjects of the commits that the plan's lane has and `work` lacks.
    fn in_lane(&self) -> Vec<String> {
        self.subjects("work..lane/loans")
    }

    /// What has a version and a changelog can be released.
    fn releasable(&self) {
        self.write("package.json", "{\n  \"version\": \"1.2.3\"\n}\n");
        self.write("CHANGELOG.md", "# Changelog\n\n## 1.2.3\n\n- Old\n");
    }

    fn subjects(&self, range: &str) -> Vec<String> {
        self.git(&["log", "--reverse", "--format=%s", range]).lines().map(Into::into).collect()
    }

    /// The task and the model of each agent run.
    fn tasks_run(&self) -> Vec<(String, String)> {
        let mut requests = self.requests();
        requests.retain(|request| request.answers == 0);
        // Claude Code may try a failed request again.
        requests.dedup_by_key(|request| request.session.clone());
        let task = |prompt: &str| Some(prompt.lines().next()?.strip_prefix("Your task: ")?.into());
        requests.into_iter().filter_map(|it| Some((task(&it.prompt)?, it.model))).collect()
    }

    fn task_texts(&self) -> Vec<String> {
        self.tasks_run().into_iter().map(|run| run.0).collect()
    }

    fn wait_held(&self, name: &str) {
        self.until(name, || self.home.join(format!("{name}.held")).exists());
    }

    fn let_go(&self, name: &str) {
        self.write(self.home.join(format!("{name}.go")), "");
    }

    fn git_hook(&self, name: &str, script: &str) {
        let path = format!(".git/hooks/{name}");
        let install = format!("mkdir -p .git/hooks; cat >{path}; chmod +x {path}");
        self.command("sh", &["-c", &install])
            .write_stdin(format!("#!/bin/sh\n{script}\n"))
            .assert()
            .success();
    }
}
