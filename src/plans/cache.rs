//! Plans as commits hold them, each version parsed once.

use std::collections::HashMap;
use std::sync::Arc;

use crate::document::{Headings, MAX_BYTES, Plan, Problem, Source};
use crate::error::Result;
use crate::git::Git;
use crate::sys;

pub type ReadPlan = Result<Arc<Plan>, Problem>;

/// A watcher runs for days; the versions of that time are not all worth keeping.
const CAPACITY: usize = 256;

pub struct PlanCache {
    git: Git,
    headings: Headings,
    /// By blob and path.
    plans: HashMap<(String, String), ReadPlan>,
}

impl PlanCache {
    pub fn new(git: &Git, headings: &Headings) -> Self {
        Self { git: git.clone(), headings: headings.clone(), plans: HashMap::new() }
    }

    pub fn set_headings(&mut self, headings: &Headings) {
        if *headings != self.headings {
            *self = Self::new(&self.git, headings);
        }
    }

    /// For each commit and path, the plan, or `None` if the commit has no such file. Two git calls serve them all.
    pub fn get(&mut self, wanted: &[(&str, &str)]) -> Result<Vec<Option<ReadPlan>>> {
        if self.plans.len() > CAPACITY {
            self.plans
                .retain(|_, plan| plan.as_ref().is_ok_and(|plan| Arc::strong_count(plan) > 1));
        }
        let blobs = self.git.blob_ids(
            &wanted.iter().map(|(commit, path)| format!("{commit}:{path}")).collect::<Vec<_>>(),
        )?;
        let mut keys = Vec::new();
        for (blob, (_, path)) in blobs.into_iter().zip(wanted) {
            keys.push(blob.map(|(id, size)| {
                if size > MAX_BYTES {
                    self.plans.insert((id.clone(), path.to_string()), Err(Source::too_large(path)));
                }
                (id, path.to_string())
            }));
        }
        let mut missing: Vec<_> =
            keys.iter().flatten().filter(|key| !self.plans.contains_key(key)).collect();
        missing.sort();
        missing.dedup();
        let contents =
            self.git.blobs(&missing.iter().map(|key| key.0.as_str()).collect::<Vec<_>>())?;
        let unparsed: Vec<_> = missing.into_iter().zip(contents).collect();
        let parsed = sys::map_parallel(&unparsed, |((_, path), bytes)| {
            Plan::decode(path, bytes, &self.headings).map(Arc::new)
        });
        self.plans.extend(unparsed.into_iter().map(|entry| entry.0.clone()).zip(parsed));
        Ok(keys.iter().map(|key| self.plans.get(key.as_ref()?).cloned()).collect())
    }

    pub fn one(&mut self, commit: &str, path: &str) -> Result<Option<ReadPlan>> {
        Ok(self.get(&[(commit, path)])?.pop().flatten())
    }
}
