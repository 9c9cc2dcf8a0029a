//! The events that give a finished row back to its worker. `runs` are always the lane's, oldest first.

use super::{Event, Feedback, Finding, FindingKind, Inspection, Review, Ruling, Run, RunKey};

pub type Events = Vec<(RunKey, Event)>;

/// `run` reopens with every row that its lane has built on it, and the newest gets `event`.
/// Nothing, if the run has another finish by now.
pub fn send_back(runs: &[Run], run: &Run, event: Event) -> Events {
    let built_on = |other: &&Run| other.is_live() && other.started_at >= run.started_at;
    let runs: Vec<&Run> = runs.iter().filter(built_on).collect();
    match runs.split_last() {
        Some((newest, earlier)) if runs[0].finish() == run.finish() => {
            // The newest can leave the lane without them, as when a person ticks its boxes.
            let below =
                if matches!(event, Event::Rejected(_)) { event.clone() } else { Event::Reopened };
            let reopened = earlier.iter().map(|run| (run.key(), below.clone()));
            reopened.chain([(newest.key(), event)]).collect()
        }
        _ => Vec::new(),
    }
}

/// A lane hears of each kind of finding once. What remains after that is for a person.
pub fn after_inspection(runs: &[Run], run: &Run, inspection: Inspection, limit: u32) -> Events {
    let is_new = |finding: &Finding| !run.told.contains(&finding.kind);
    let Some(finish) = run.finish().cloned() else { return Vec::new() };
    if limit == 0 || !inspection.findings.iter().any(is_new) {
        return vec![(run.key(), Event::Inspected { finish, inspection })];
    }
    let item = |finding: &Finding| format!("\n- {finding}\n  {}", remedy(finding));
    let text = format!(
        "Inspection of {} has found what follows. Mend it and commit. Where it is right as it is, say why in your last message, which is read before the row lands.{}",
        run.label(),
        inspection.findings.iter().map(item).collect::<String>()
    );
    let kinds = inspection.findings.iter().map(|finding| finding.kind).collect();
    send_back(runs, run, Event::Found { text, kinds })
}

/// With no repair left, a `fix` holds the row.
pub fn after_review(runs: &[Run], run: &Run, review: Review, limit: u32) -> Events {
    let text = format!("The reviewer asks for this. Mend it and commit.\n\n{}", review.notes);
    let is_accepted =
        |now: &Run| now.key() == run.key() && now.finished().is_some_and(|it| it.accepted);
    let goes_back =
        review.verdict == Ruling::Fix && run.repairs < limit && !runs.iter().any(is_accepted);
    let mut events = vec![(run.key(), Event::Reviewed(review))];
    if goes_back {
        events.extend(send_back(
            runs,
            run,
            Event::SentBack { feedback: Feedback::Fix(text), limit },
        ));
    }
    events
}

fn remedy(finding: &Finding) -> &'static str {
    match finding.kind {
        FindingKind::NoWork => "Do what the boxes say.",
        FindingKind::MovedAway => "Take the arrow away, and do it in this row.",
        FindingKind::RulesChanged => "Put it back as it was. Only a person changes this.",
        FindingKind::TestsWeakened => "Bring the tests back, and make them pass.",
        FindingKind::ForeignCommits => {
            "Restore what is undone. Drop commits that are not this row's with `git rebase --onto`."
        }
        FindingKind::BrokenTree => {
            "Resolve the conflict. Of a nested repository, commit the files and not a pointer."
        }
        FindingKind::PrivateFile if finding.binding => {
            "Rewrite the lane's commits so that none holds it; a later commit that deletes it is not enough. Keep the file on disk."
        }
        FindingKind::PrivateFile => "Commit it as it was before.",
    }
}
