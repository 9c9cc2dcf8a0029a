//! `tasks run`, task by task.

use nix::sys::signal::Signal;

use super::*;
use crate::support::project::assert_has;

const TWO_STAGES: &str = "# Plan: Loans

```rafa:context
Dates are in UTC.
```

# Stage: Model

```rafa:stage-context
A loan has one member.
```

- [ ] Add loan  {agent=builder model=opus effort=low}
- [ ] Add rule  {model=claude-sonnet-5 effort=high tools=Bash,Read}

# Stage: Views

- [ ] Add list  {model=claude-opus-5 budget=0.10}
- [ ] Add page
";

#[test]
fn two_stages_run_through_a_blocker_a_budget_and_a_resume() {
    let world = World::new();
    let builder = "---\nname: builder\ndescription: Builds\nmodel: claude-haiku-5-5\n---\nBuild.\n";
    world.write(".claude/agents/builder.md", builder);
    world.task_plan(TWO_STAGES);
    let run = [RUN, &["--model", "claude-fable-5-2"]].concat();
    let finding = |what| {
        format!(
            "findings: [{{trigger: t, kind: gotcha, what: {what}, artifact: E42, signal: loud}}]"
        )
    };
    let blocked = report("status: blocked\nblockers: [{what: 'No key'}]");
    world.rules(json!([
        adds_with("loan", &finding("Slow")),
        on("Add rule", &[bash("echo half >rule"), blocked])
    ]));
    assert_has(world.fails(&run), &format!("{PLAN}:14: “Add rule” is blocked: No key"));
    let row = world.status()["rows"][0].take();
    assert_eq!((&row["state"], &row["done"]), (&json!("failed"), &json!(1)));
    assert_has(&row["reason"], "is blocked: No key");
    assert_eq!(world.in_lane(), ["feat: add loan", "feat: add rule"]);
    assert!(world.subjects("main..").is_empty() && !world.repo.join(TRACKER).exists());

    let costly = json!({"say": "Thinking.", "bash": "true", "tokens": 150_000});
    world.rules(json!([
        adds_with("rule", &finding("Slower")),
        on("Add list", &[bash("echo half >list"), costly, done()])
    ]));
    assert_has(world.fails(&run), "“Add list” is blocked: budget exceeded");
    assert_eq!(world.git_in(world.lane("loans"), &["status", "--porcelain"]), "?? list");

    // An edit of the plan reaches the tracker.
    world.write(PLAN, TWO_STAGES.replace("0.10", "5"));
    world.rules(json!([adds("list"), adds("page")]));
    let output = world.succeeds(&run);
    assert_has(
        &output,
        "[3/4] Add list\n    --model claude-opus-5 --max-budget-usd 5\n    Bash echo list >>list\n",
    );
    assert_eq!(world.read(TRACKER), world.read(PLAN).replace("[ ]", "[x]"));
    assert_eq!(world.git(&["show", "HEAD^:list"]), "half\nlist");
    assert_eq!((world.subjects("main..").len(), &*world.git(&["status", "--porcelain"])), (5, ""));

    let models =
        [("loan", "haiku-5-5"), ("rule", "sonnet-5"), ("list", "opus-5"), ("page", "fable-5-2")];
    for request in world.requests() {
        let own = models
            .iter()
            .find(|it| request.prompt.starts_with(&format!("Your task: Add {}", it.0)));
        assert_eq!(request.model, format!("claude-{}", own.unwrap().1));
    }
    assert_eq!(
        world.task_texts().join(","),
        "Add loan,Add rule,Add rule,Add list,Add list,Add page"
    );
    let prompts = world.prompts();
    assert_has(&prompts[2], "An earlier attempt at it was blocked: No key");
    assert_has(&prompts[2], "A loan has one member.\n\n- [x] Add loan\n- [ ] Add rule\n");
    assert_has(&prompts[4], "left uncommitted changes");
    assert_has(&prompts[5], "found\n\n- Slower | when: t | sign: E42\n\n");
    assert!(prompts.iter().all(|prompt| prompt.contains("in UTC") && !prompt.contains("model=")));

    world.succeeds(&run);
    assert_eq!(world.prompts().len(), 6);
    world.assert_no_lanes();
}

#[test]
fn a_kill_repeats_no_committed_task_and_keeps_later_edits_out() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n- [ ] Add two\n");
    let half = bash(&format!("echo half >two; {}; echo late >>two", hold("two")));
    world.rules(json!([adds("one"), on("Add two", &[half])]));
    let kill_at = |name| {
        let mut run = world.spawn(RUN);
        world.wait_held(name);
        assert_has(world.fails(RUN), "is already running");
        run.signal(Signal::SIGKILL);
        run.wait();
    };
    // Between the commit and the tick.
    world.git_hook("post-commit", &hold("commit"));
    kill_at("commit");
    world.let_go("commit");
    assert_eq!(world.in_lane(), ["feat: add one"]);

    kill_at("two");
    world.write("mine", "");

    world.rules(json!([on(
        "Add two",
        &[bash("touch \"$HOME/two.go\"; sleep 0.2; echo two >>two"), done()]
    )]));
    world.succeeds(RUN);
    assert_eq!(world.task_texts(), ["Add one", "Add two", "Add two"]);
    assert_eq!(world.subjects("main.."), ["feat: add one", "feat: add two"]);
    assert_eq!(world.git(&["show", "HEAD:two"]), "half\ntwo");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? mine");
}

#[test]
fn rafas_config_and_half_done_tracker_are_honoured() {
    let world = World::new();
    world.task_plan("");
    let config = "version: 1\nplan: {dir: work/plans, inject: task}\nprerequisites:\n  required:\n    - tool: git\n\
                  \x20 optional:\n    - {env: NO_SUCH_KEY, reason: for uploads}\n";
    world.write(".rafa/config.yaml", config);
    world.write("PLAN.md", "- [ ] Add wrong\n");
    world.write("PROMPT.md", "Use tabs.\n");
    let plan = "Some prose.\r\n- [ ] Add one\r\n- [ ] Add two\r\n- [ ] Add three\r\n";
    let tracker = "Some prose.\r\n- [x] Add one\r\n- [ ] Add two\r\n- [BLOCKED] Add three  <!-- blocked: a\\nb -->\r\n";
    world.write("work/plans/PLAN.md", plan);
    world.write("work/plans/PLAN_TRACKER.md", tracker);
    world.write("work/plans/PREREQUISITES.md", "- [ ] [start] Fresh: `false`\n");
    world.rules(json!([adds("two"), adds("three")]));
    world.succeeds(&["tasks", "run"]);

    assert_eq!(world.task_texts(), ["Add three", "Add two"]);
    assert_eq!(world.read("work/plans/PLAN_TRACKER.md"), plan.replace("[ ]", "[x]"));
    assert_eq!(world.git(&["diff", "--name-only", "main"]), "three\ntwo");
    let prompt = &world.prompts()[0];
    for part in ["blocked: a\nb", "lacks NO_SUCH_KEY (for uploads)", "Use tabs."] {
        assert_has(prompt, part);
    }
    assert!(prompt.ends_with("## Checklist\n\n- [ ] Add three"), "{prompt}");

    world.write("todo.md", "Some prose.\n\n- [ ] Add two  {effort=low}\n");
    world.succeeds(&["tasks", "run", "todo.md", "--inject", "full"]);
    assert!(world.prompts()[2].ends_with("Some prose.\n\n- [ ] Add two  {effort=low}"));
    assert_eq!(world.read("todo.md"), "Some prose.\n\n- [x] Add two  {effort=low}\n");
}

#[test]
fn prerequisites_come_first() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([adds("one")]));
    world.write(
        ".rafa/plans/PREREQUISITES-loans.md",
        "## Tools [auto]\n- [ ] Database: `echo auto >>~/probed; cat ~/db`\n\
         - [ ] [start] Clean: `echo start >>~/probed`\n## Team\n- [ ] Ask: `echo human >>~/probed`\n",
    );
    let refusal = world.fails(RUN);
    assert_has(&refusal, "for you: Ask");
    assert_has(&refusal, "cat ~/db`: exited with 1:\ncat: ");
    assert_eq!(world.read(world.home.join("probed")), "start\nauto\n");
    assert!(world.prompts().is_empty());
    world.write(world.home.join("db"), "");
    world.succeeds(RUN);
}

#[test]
fn a_plan_that_cannot_run_as_written_does_not_start() {
    let world = World::fake();
    world.task_plan("- [ ] Add one  {budget=$2}\n");
    world.rules(json!([adds("one")]));
    assert_has(world.fails(RUN), "PLAN-loans.md:1: budget cannot be");
    world.write(PLAN, "- [ ] Add one\n- [ ] Add two  {agent=nobody}\n");
    assert_has(world.fails(RUN), "PLAN-loans.md:2: no agent is named nobody");
    world.write(PLAN, "- [ ] Add one  {effort=hihg}\n");
    world.git(&["switch", "-q", "main"]);
    assert!(world.prompts().is_empty() && !world.repo.join(TRACKER).exists());
    world.assert_no_lanes();
    assert_has(world.succeeds(RUN), "warning: ");
    assert_eq!(world.subjects("main..feat/loans"), ["feat: add one"]);
}

#[test]
fn on_the_base_a_plan_gets_its_own_branch_and_lands_on_a_persons_word() {
    let world = World::new();
    world.write("PLAN.md", "# Plan: loans\n- [ ] Add one\n- [ ] Add two\n");
    world.rules(json!([adds("one"), on("Add two", &[report("status: blocked")])]));
    let (run, start) = (&["tasks", "run"], world.git(&["rev-parse", "main"]));
    world.git(&["switch", "-qc", "feat/loans"]);
    world.git(&["commit", "-qm", "Forgotten", "--allow-empty"]);
    world.git(&["switch", "-q", "main"]);
    assert_has(world.fails(run), "feat/loans has commits that main lacks");
    world.git(&["branch", "-D", "feat/loans"]);
    assert_has(world.fails(run), "works on feat/loans");
    assert_eq!(world.git(&["branch", "--show-current"]), "main");

    // The run keeps its branch, wherever the user has gone since.
    world.git(&["switch", "-qc", "other"]);
    world.rules(json!([adds("two")]));
    assert_has(world.succeeds(run), "`herdlane merge loans` lands it on main");
    assert_eq!(world.subjects("main..feat/loans"), ["feat: add one", "feat: add two"]);
    assert_eq!(world.git(&["rev-parse", "main", "HEAD"]), format!("{start}\n{start}"));
    world.succeeds(&["merge", "loans"]);
    assert_eq!(world.git(&["diff", "--name-only", &start, "main"]), "one\ntwo");
    assert_eq!(world.read("PLAN_TRACKER.md"), world.read("PLAN.md").replace("[ ]", "[x]"));
}

#[test]
fn a_plan_goes_on_only_with_its_earlier_work_and_any_branch_lands_on_the_base() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([adds("one"), adds("two")]));
    world.succeeds(RUN);
    world.write(PLAN, "- [ ] Add one\n- [ ] Add two\n");
    world.git(&["switch", "-q", "main"]);
    let any_branch = &[RUN, &["--any-branch"]].concat();
    for args in [RUN, any_branch] {
        assert_has(world.fails(args), "were run on work, which main lacks");
    }
    world.git(&["merge", "-q", "work"]);
    world.succeeds(any_branch);
    assert_eq!(world.subjects("work..main"), ["feat: add two"]);
}

#[test]
fn ctrl_c_ends_the_agent_and_the_same_command_goes_on() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([on("Add one", &[bash(&format!("echo $$ >~/pid; {}", hold("one")))])]));
    let mut run = world.spawn(RUN);
    world.wait_held("one");
    run.signal(Signal::SIGINT);
    assert_eq!(run.wait().code(), Some(1));
    world.wait_ended("pid");
    world.rules(json!([adds("one")]));
    world.succeeds(RUN);
    assert_eq!(world.subjects("main.."), ["feat: add one"]);
}

#[test]
fn an_agents_commands_end_with_a_killed_run() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n");
    // Job control gives the command a process group of its own.
    let apart = format!("APART=$HOME bash -c 'set -m; ({}) & wait'", hold("one"));
    world.rules(json!([on("Add one", &[bash(&apart)])]));
    let mut run = world.spawn(RUN);
    world.wait_held("one");
    let mark = [("APART", world.home.display().to_string())];
    let lives = || !herdlane::sys::process::marked(&world.root, &mark).unwrap().is_empty();
    assert!(lives());
    run.signal(Signal::SIGKILL);
    run.wait();
    world.until("its end", || !lives());
}

#[test]
fn a_probe_that_hangs_is_ended() {
    let world = World::fake();
    world.write(".herdlane.yaml", "probe_timeout_s: 1\n");
    world.task_plan("- [ ] Add one\n");
    world.write(".rafa/plans/PREREQUISITES-loans.md", "- [ ] [auto] Slow: `sleep 600 | cat`\n");
    assert_has(world.fails(RUN), "was ended after 1 s");
    assert!(world.prompts().is_empty());
}

#[test]
fn a_server_left_in_the_background_does_not_hold_the_plan_up() {
    let world = World::new();
    world.task_plan("- [ ] Serve\n- [ ] Add one\n");
    let server =
        json!({"tool": "Bash", "input": {"command": hold("server"), "run_in_background": true}});
    world.rules(json!([on("Serve", &[server, done()]), adds("one")]));
    assert_has(world.succeeds(RUN), "nothing to commit");
    assert_eq!(world.read(TRACKER), "- [x] Serve\n- [x] Add one\n");
}

#[test]
fn an_overload_is_waited_out_and_another_api_error_blocks() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n- [ ] Add two\n");
    world.rules(json!([on("Add one", &[json!({"error": 529})])]));
    let mut run = world.spawn(RUN);
    world.until("the wait", || run.output().contains("runs again after a wait"));
    world
        .rules(json!([adds("one"), on("Add two", &[json!({"error": 400, "message": "Too odd"})])]));
    assert_eq!(run.wait().code(), Some(1));
    assert_eq!(world.in_lane(), ["feat: add one"]);
    assert_has(run.output(), "“Add two” is blocked: API Error: 400 Too odd");
}
