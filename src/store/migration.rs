//! The store's format, and the steps that lead to it from every released one.
//!
//! Steps work on JSON and name no record's type, so that they stay right when those change.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::error::Result;

pub const FORMAT: i64 = 2;
pub const SCHEMA: &str = "
    CREATE TABLE record (kind TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, board TEXT NOT NULL, lane TEXT, kind TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX events_by_board ON events (board, id);";

/// The first leads from format 1 to 2.
const STEPS: [fn(&Connection) -> Result<()>; FORMAT as usize - 1] = [to_format_2];

/// The caller holds a transaction, so the store is in the old format or in the new one.
pub fn upgrade(connection: &Connection, from: i64) -> Result<()> {
    STEPS[from as usize - 1..].iter().try_for_each(|step| step(connection))?;
    Ok(connection.pragma_update(None, "user_version", FORMAT)?)
}

fn to_format_2(connection: &Connection) -> Result<()> {
    // Under a new name, the table is safe from an older herdlane that still has the file open.
    // The watcher's last look is only a cache.
    connection.execute_batch(
        "ALTER TABLE records RENAME TO record;
         DELETE FROM record WHERE kind = 'look';
         UPDATE record SET kind = 'tracker' WHERE kind = 'task-run' AND key LIKE '/%';",
    )?;
    rewrite(connection, "run", run_with_stage)?;
    rewrite(connection, "lane", |lane| {
        if let Some(launch) = lane.get_mut("launch").filter(|launch| launch.is_object()) {
            launch["prompt"] = take(launch, "order");
            if launch["kind"] == "print" {
                launch["kind"] = "headless".into();
            }
        }
    })?;
    rewrite(connection, "watch", |watch| {
        for alert in watch["alerts"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
            // The summary ends with the row's state.
            alert["state"] = alert["summary"].as_str().and_then(|it| it.rsplit(' ').next()).into();
        }
    })?;
    rewrite(connection, "task-run", |run| {
        let attempt = take(run, "attempt");
        // Only an attempt that was killed has no list of what it left.
        run["runner"] =
            if attempt["left"].is_null() { attempt["runner"].clone() } else { Value::Null };
    })
}

/// Format 1 has the fields of all stages side by side.
fn run_with_stage(run: &mut Value) {
    let mut field = |name| take(run, name);
    let [order, typed_for, feedback, due, note, interrupted, tries] =
        ["order", "typed_for", "feedback", "feedback_due", "note", "interrupted", "tries"]
            .map(&mut field);
    let [finish, finished_at, wanted, candidate, mut blocked, red_base, landed_at, review] = [
        "finish",
        "finished_at",
        "merge_wanted",
        "candidate",
        "blocked",
        "red_base",
        "landed_at",
        "review",
    ]
    .map(&mut field);
    run["submission"] = review.clone();
    run["stage"] = if !landed_at.is_null() {
        json!({"landed": {"at": landed_at, "finish": finish, "merge": candidate["commit"]}})
    } else if !finish.is_null() {
        if blocked.is_object() {
            blocked["red_base"] = red_base;
        }
        // What has passed the gate and a person's word, or is pushed, is not called back for inspection.
        let offer = Some(&review["offer"]).filter(|offer| offer["finish"] == finish);
        let passed_on = offer.or(Some(&candidate).filter(|candidate| candidate.is_object()));
        json!({"finished": {
            "inspection": passed_on.map(|it| json!({"base": it["base"]})),
            "commit": finish, "at": finished_at.as_i64().unwrap_or(0), "merge_wanted": wanted,
            "candidate": candidate, "blocked": blocked,
        }})
    } else {
        let prompt = order.is_object().then(|| {
            json!({
                "at": order["at"], "purpose": order["why"], "not_before": order["not_before"],
                "misses": order["misses"], "typing": order["at"] == typed_for,
            })
        });
        let feedback = feedback.as_str().map(|text| json!({kind_of_feedback(text): text}));
        json!({"open": {
            "prompt": prompt, "feedback": feedback, "repair_due": due,
            "note": note, "interrupted": interrupted, "tries": tries,
        }})
    };
}

/// Format 1 has only the words. A task plan pays for an agent run on anything that is to be fixed.
fn kind_of_feedback(text: &str) -> &'static str {
    // A documentation branch is not the base, so taking in the base does not settle its conflict.
    let with_docs = ["The lane conflicts with docs/", "The lane conflicts with docs-"];
    let with_base = ["The lane conflicts with ", "The lane could not take in ", "Merged with "];
    let is = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if is(&with_base) && !is(&with_docs) { "behind" } else { "fix" }
}

fn take(object: &mut Value, name: &str) -> Value {
    object.as_object_mut().and_then(|object| object.remove(name)).unwrap_or_default()
}

/// A damaged record is left as it is, and reported by whatever reads it.
fn rewrite(connection: &Connection, kind: &str, change: impl Fn(&mut Value)) -> Result<()> {
    let mut query = connection.prepare("SELECT key, data FROM record WHERE kind = ?1")?;
    let records: Vec<(String, String)> =
        query.query_map([kind], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (key, data) in records {
        let Ok(mut record @ Value::Object(_)) = serde_json::from_str(&data) else { continue };
        change(&mut record);
        let update = "UPDATE record SET data = ?3 WHERE kind = ?1 AND key = ?2";
        connection.execute(update, [kind, &key, &record.to_string()])?;
    }
    Ok(())
}
