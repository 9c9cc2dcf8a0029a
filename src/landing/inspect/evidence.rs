//! What every check of an inspection looks at.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::commit::CommitId;
use crate::document::{MAX_BYTES, PhaseId, Plan};
use crate::error::Result;
use crate::git::Change;
use crate::history::span::Span;
use crate::lane::{Claims, Finding, FindingKind, Lane, Run};
use crate::plans::cache::PlanCache;
use crate::plans::docs_branch::persons_plan;
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;
use crate::text;

pub struct Evidence<'a> {
    pub repo: &'a Repo,
    pub run: &'a Run,
    pub lane: Lane,
    pub base: Base,
    pub span: Span,
    pub changes: Vec<Change>,
    /// By path: the plans that the row changes, before and after. `None` if it is gone or cannot be read.
    pub plans: BTreeMap<String, (Arc<Plan>, Option<Arc<Plan>>)>,
    /// For each of the span's runs, by the person's plan.
    pub claims: Vec<Claims>,
    /// The gate, and all else that judges rows.
    pub commands: Vec<String>,
}

/// One finding for all causes of a kind.
pub fn finding(kind: FindingKind, causes: &[String]) -> Vec<Finding> {
    let causes: Vec<_> = causes.iter().map(|cause| text::line(cause, 300)).collect();
    Vec::from_iter((!causes.is_empty()).then(|| Finding::new(kind, text::some_of(&causes, "; "))))
}

impl<'a> Evidence<'a> {
    pub fn gather(repo: &'a Repo, store: &Store, run: &'a Run, finish: &CommitId) -> Result<Self> {
        let (base, config) = (repo.current_base()?, &repo.config);
        let span = Span::of(repo, store, run, finish, &base)?;
        let changes = repo.git.changes(&span.before, finish)?;

        let (mut claims, mut commands) = (Vec::new(), [&config.setup[..], &config.gate].concat());
        let reviewer = config.review.iter().flat_map(|reviewer| &reviewer.command);
        commands.push(reviewer.map(|word| text::quoted(word)).collect::<Vec<_>>().join(" "));
        for run in &span.runs {
            let plan = persons_plan(repo, store, run, &base)?;
            let declared = plan.as_ref().map(|plan| Claims::of(plan, &run.phases));
            claims.push(declared.unwrap_or_else(Claims::everything));
            let phases = plan.iter().flat_map(|plan| &plan.phases);
            commands.extend(phases.flat_map(|phase| phase.verify.clone()));
        }

        let linked = repo.board(&run.board)?.rows.into_iter().filter_map(|row| row.plan);
        let linked: Vec<_> = linked.chain(span.runs.iter().map(|run| run.plan.clone())).collect();
        let may_be_plan = |path: &&String| {
            linked.contains(path)
                || (path.starts_with(&config.plans.inside("")) && path.ends_with(".md"))
        };
        let paths: Vec<_> = changes.iter().map(|change| &change.path).filter(may_be_plan).collect();
        let versions =
            paths.iter().flat_map(|path| [(&*span.before, path.as_str()), (&**finish, path)]);
        let read =
            PlanCache::new(&repo.git, &config.headings).get(&versions.collect::<Vec<_>>())?;
        let plans = paths.into_iter().zip(read.chunks(2)).filter_map(|(path, read)| {
            let [before, after] = [0, 1].map(|at| read[at].clone().and_then(Result::ok));
            let before = before.filter(|plan| !plan.phases.is_empty())?;
            Some((path.clone(), (before, after)))
        });
        let (plans, lane) = (plans.collect(), store.existing(&*run.lane)?);
        Ok(Self { repo, run, lane, base, span, changes, plans, claims, commands })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().map(|change| change.path.as_str())
    }

    /// The phases of a plan that this work is for.
    pub fn phases(&self, plan: &str) -> Vec<PhaseId> {
        let runs = self.span.runs.iter().filter(|run| run.plan == plan);
        runs.flat_map(|run| run.phases.clone()).collect()
    }

    /// The changed files that no phase names. A phase that may write anything names none.
    pub fn undeclared(&self) -> Vec<&str> {
        let writes =
            self.claims.iter().flat_map(|claims| &claims.writes).filter(|path| *path != "**");
        let declared = Claims { writes: writes.cloned().collect(), ..Claims::default() };
        let covers = declared.coverage();
        self.paths().filter(|path| !covers(path)).collect()
    }

    /// `None` where there is no such file, or it is too large to be what anybody has typed.
    pub fn texts(&self, names: &[String]) -> Result<Vec<Option<String>>> {
        let git = &self.repo.git;
        let blobs = git.blob_ids(names)?.into_iter();
        let ids: Vec<_> = blobs.map(|blob| Some(blob.filter(|it| it.1 <= MAX_BYTES)?.0)).collect();
        let mut read =
            git.blobs(&ids.iter().flatten().map(String::as_str).collect::<Vec<_>>())?.into_iter();
        let mut next = || Some(String::from_utf8_lossy(&read.next()?).into_owned());
        Ok(ids.iter().map(|id| id.as_ref().and_then(|_| next())).collect())
    }
}
