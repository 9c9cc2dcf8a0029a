//! A board, its plans and their graph. They are read again only when something that they depend on has changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::config::Config;
use crate::document::{Board, Problem};
use crate::error::Result;
use crate::lane::{Docs, Run, TaskBoard, Watch};
use crate::plans::cache::PlanCache;
use crate::plans::tasks::{Tracker, rows};
use crate::plans::{docs_branch, file};
use crate::repo::Repo;
use crate::schedule::{self, Base, Graph, Plans};
use crate::sys::files;

#[derive(Clone)]
pub struct Documents {
    pub board: Arc<Board>,
    pub plans: Arc<Plans>,
    pub graph: Arc<Graph>,
}

#[derive(PartialEq)]
struct Inputs {
    config: Arc<Config>,
    board: Option<[i64; 4]>,
    task_board: Option<TaskBoard>,
    base: Base,
    docs: Option<Docs>,
    started_plans: BTreeSet<String>,
    tasks: rows::Inputs,
}

pub struct DocumentCache {
    pub plans: PlanCache,
    known: Option<(Inputs, Documents)>,
}

impl DocumentCache {
    pub fn new(repo: &Repo) -> Self {
        Self { plans: PlanCache::new(&repo.git, &repo.config.headings), known: None }
    }

    /// `runs`: of every board.
    pub fn read(
        &mut self,
        repo: &Repo,
        board: &str,
        watch: &Watch,
        runs: &[Run],
        base: &Base,
    ) -> Result<Documents> {
        let inputs = Inputs {
            config: repo.config.clone(),
            board: files::stamp(&repo.checkout().join(board)),
            task_board: watch.tasks.clone(),
            base: base.clone(),
            docs: docs_branch::pending(repo, watch, runs, base)?,
            started_plans: runs
                .iter()
                .filter(|run| run.is_live())
                .map(|run| run.plan.clone())
                .collect(),
            tasks: rows::Inputs::take(repo, self.known.as_ref().map(|known| &*known.1.plans), runs),
        };
        let documents = match self.known.take() {
            Some((known, documents)) if known == inputs => documents,
            _ => self.parse(repo, board, &inputs)?,
        };
        Ok(self.known.insert((inputs, documents)).1.clone())
    }

    fn parse(&mut self, repo: &Repo, path: &str, inputs: &Inputs) -> Result<Documents> {
        self.plans.set_headings(&inputs.config.headings);
        let (board, base, mut plans) = (repo.board(path)?, &inputs.base, Plans::new());
        let proved = |tracker: &Tracker| rows::proved(repo, tracker, &base.commit);
        // Its lane is cut from a branch that has the ticked tasks' work, and brings that along.
        if inputs.task_board.is_some() {
            plans.insert(
                path.into(),
                Ok(rows::as_plan(repo, path, proved).map_err(rows::stranded)?),
            );
        }
        // The first round reads the linked plans; the second those that they name.
        for _ in 0..2 {
            let wanted = schedule::wanted_plans(&board, &plans, &inputs.config);
            let wanted: Vec<&String> = wanted
                .union(&inputs.started_plans)
                .filter(|path| !plans.contains_key(*path))
                .collect();
            let commit = |path: &String| {
                let docs = inputs.docs.as_ref().filter(|docs| docs.files.contains(path));
                &**docs.map_or(&base.commit, |docs| &docs.commit)
            };
            let found = self
                .plans
                .get(&Vec::from_iter(wanted.iter().map(|path| (commit(path), path.as_str()))))?;
            for (path, plan) in wanted.into_iter().zip(found) {
                let source = plan.iter().flatten().next().map(|plan| &plan.source);
                let of_tasks = rows::plan(repo, path, source, |tracker| {
                    rows::require_ticked_work(repo, tracker, &base.commit)
                        .and_then(|()| proved(tracker))
                });
                let plan = of_tasks.or(plan).unwrap_or_else(|| Err(missing(repo, path, base)));
                plans.insert(path.clone(), plan);
            }
        }
        let graph = Graph::new(&board, &plans, &inputs.config).into();
        Ok(Documents { board: board.into(), plans: plans.into(), graph })
    }
}

fn missing(repo: &Repo, path: &str, base: &Base) -> Problem {
    if !repo.checkout().join(path).exists() {
        return file::missing(path);
    }
    let message =
        format!("{path} is not on {}; commit it there, or run with --docs-branch", base.name());
    Problem::in_file(path, "missing-plan", message)
}
