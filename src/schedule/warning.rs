//! Early warning: what each lane really changes, against its declared writes and the other live lanes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::document::ticks;
use crate::lane::Claims;
use crate::lane::Edit;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Warning {
    pub conflicts: Vec<Conflict>,
    /// The files that the lane changes outside the writes of its unmerged rows.
    pub undeclared: Vec<String>,
}

/// The files that two lanes both change, or that one changes and only the other has declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub lane: String,
    pub files: Vec<String>,
}

#[derive(Default)]
struct Footprint<'a> {
    claims: Claims,
    /// Without the documents.
    files: BTreeSet<&'a str>,
    /// The plans in which it has committed more than ticks.
    reworded: Vec<&'a str>,
}

/// By lane, for the lanes that have an unmerged row. Lanes of other boards count by their declared writes.
pub fn warnings(snapshot: &Snapshot) -> BTreeMap<&str, Warning> {
    let mut lanes = BTreeMap::<&str, Footprint>::new();
    for run in &snapshot.runs {
        if run.is_live() && !snapshot.is_done(&run.plan, &run.phases) {
            let own = snapshot.plan(&run.plan).map(|plan| Claims::of(plan, &run.phases));
            let claims = &mut lanes.entry(&run.lane).or_default().claims;
            claims.unknown |= own.as_ref().is_none_or(|own| own.unknown);
            claims.writes.extend(own.into_iter().flat_map(|own| own.writes));
        }
    }
    for (name, lane) in &mut lanes {
        let Some(work) = snapshot.work(name) else { continue };
        // Every lane that started from a documentation branch brings the board along.
        let inherited = |path: &str| {
            snapshot.watch.docs.as_ref().is_some_and(|docs| docs.files.iter().any(|f| f == path))
        };
        let (squashed, own) = (squashed_writes(snapshot, name), lane.claims.clone());
        let (squashed, own) = (squashed.coverage(), own.coverage());
        lane.files = work
            .touched()
            .filter(|path| !snapshot.plans.contains_key(*path) && !inherited(path))
            .filter(|path| own(path) || !squashed(path))
            .collect();
        let reworded = work.edits.iter().filter(|edit| !inherited(&edit.path) && rewords(edit));
        lane.reworded = reworded.map(|edit| edit.path.as_str()).collect();
    }
    compare(&lanes)
}

/// The writes of rows that were squashed from under the lane's live row. git still counts those as the lane's changes.
fn squashed_writes(snapshot: &Snapshot, lane: &str) -> Claims {
    let runs = || snapshot.runs.iter().filter(|run| run.lane == lane && snapshot.config.squash);
    let begun = runs().find(|run| run.is_live()).map(|run| run.started_at);
    let under = runs().filter(|run| run.landed_at() > begun);
    let claims = under.filter_map(|run| Some(Claims::of(snapshot.plan(&run.plan)?, &run.phases)));
    Claims { writes: claims.flat_map(|claims| claims.writes).collect(), ..Claims::default() }
}

fn rewords(edit: &Edit) -> bool {
    let (Some(before), Ok(after)) = (&edit.before, &edit.after) else { return false };
    before.source.text != after.source.text && ticks::blank(before) != ticks::blank(after)
}

fn compare<'a>(lanes: &BTreeMap<&'a str, Footprint<'a>>) -> BTreeMap<&'a str, Warning> {
    let declared: BTreeMap<_, _> =
        lanes.iter().map(|(&name, lane)| (name, lane.claims.coverage())).collect();
    let mut shared = BTreeMap::<&str, BTreeMap<&str, BTreeSet<&str>>>::new();
    let mut meet = |one, other, file| {
        for (lane, rival) in [(one, other), (other, one)] {
            shared.entry(lane).or_default().entry(rival).or_default().insert(file);
        }
    };
    let mut writers = HashMap::<&str, Vec<&str>>::new();
    let mut warnings = BTreeMap::new();
    for (&name, lane) in lanes {
        for &file in lane.files.iter().chain(&lane.reworded) {
            let earlier = writers.entry(file).or_default();
            earlier.iter().for_each(|&other| meet(name, other, file));
            earlier.push(name);
        }
        let mut warning = Warning::default();
        for &file in lane.files.iter().filter(|file| !declared[name](file)) {
            let owners = declared.iter().filter(|(_, covers)| covers(file));
            owners.for_each(|(&owner, _)| meet(name, owner, file));
            warning.undeclared.extend((!lane.claims.unknown).then(|| file.into()));
        }
        warnings.insert(name, warning);
    }
    for (name, warning) in &mut warnings {
        let conflict = |(lane, files): (&str, BTreeSet<&str>)| Conflict {
            lane: lane.into(),
            files: files.into_iter().map(Into::into).collect(),
        };
        warning.conflicts = shared.remove(name).into_iter().flatten().map(conflict).collect();
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lane<'a>(writes: &[&str], files: &[&'a str]) -> Footprint<'a> {
        let writes = writes.iter().map(|&path| path.into()).collect();
        Footprint {
            claims: Claims { writes, ..Claims::default() },
            files: files.iter().copied().collect(),
            reworded: Vec::new(),
        }
    }

    fn conflicts(warning: &Warning) -> Vec<String> {
        let each = warning.conflicts.iter();
        each.map(|conflict| format!("{}: {}", conflict.lane, conflict.files.join(" "))).collect()
    }

    #[test]
    fn files_within_the_declared_writes_are_no_news() {
        let writes = ["src/api", "app/[id]/page.tsx", "db/*.sql", "web/**/x.ts", "{a,b}/x"];
        let within = ["src/api/a/b.ts", "app/[id]/page.tsx", "db/1.sql", "web/a/b/x.ts", "b/x"];
        let outside = ["c/x", "db/1.md", "src", "src/api2/a.ts", "web/a/y.ts"];
        let found = compare(&[("a", lane(&writes, &[within, outside].concat()))].into());
        assert_eq!(found["a"].undeclared, outside);
        assert_eq!(found["a"].conflicts, []);
    }

    #[test]
    fn both_lanes_hear_of_a_shared_file_and_of_a_step_into_declared_writes() {
        let found = compare(
            &[
                ("a", lane(&["a"], &["a/1", "lock"])),
                ("b", lane(&["b"], &["c/1", "lock"])),
                ("c", lane(&["c"], &[])),
            ]
            .into(),
        );
        assert_eq!(conflicts(&found["a"]), ["b: lock"]);
        assert_eq!(conflicts(&found["b"]), ["a: lock", "c: c/1"]);
        assert_eq!(conflicts(&found["c"]), ["b: c/1"]);
    }

    #[test]
    fn unknown_writes_make_nothing_undeclared_and_claim_nothing() {
        let mut unknown = lane(&[], &["b/1", "other"]);
        unknown.claims.unknown = true;
        let found = compare(&[("a", unknown), ("b", lane(&["b"], &["stray"]))].into());
        assert_eq!(found["a"].undeclared, [""; 0]);
        assert_eq!(conflicts(&found["a"]), ["b: b/1"]);
    }
}
