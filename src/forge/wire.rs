//! GitHub's GraphQL: what is asked, and what the answers mean.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Address, Trouble, Which};
use crate::error::{Error, Result};
use crate::pull::{Check, Checks, PullRequest, PullState, Request, ReviewDecision};
use crate::text;

const CHECKS: &str = "fragment checks on Commit {
  statusCheckRollup { state contexts(first: 100) { totalCount nodes {
    ... on CheckRun { name conclusion detailsUrl startedAt checkSuite { workflowRun { event workflow { name } } } }
    ... on StatusContext { context state targetUrl }
  } } }
}";

const PULL: &str = "fragment pull on PullRequest {
  id number url state isCrossRepository headRefOid mergeable reviewDecision mergeCommit { oid }
  commits(last: 1) { nodes { commit { ...checks } } }
  latestOpinionatedReviews(last: 10, writersOnly: true) { nodes {
    id state body authorCanPushToRepository author { login }
    comments(first: 50) { totalCount nodes { path line originalLine body } }
  } }
}";

/// The question at place `at` of a request. A JSON string is also a GraphQL string.
pub fn field(at: usize, which: Which) -> String {
    match which {
        Which::Number(number) => format!("p{at}: pullRequest(number: {number}) {{ ...pull }} "),
        Which::Branch(branch) => format!(
            "p{at}: pullRequests(headRefName: {}, first: 10, orderBy: {{field: CREATED_AT, direction: DESC}}) {{ nodes {{ ...pull }} }} ",
            Value::from(branch)
        ),
    }
}

/// The question for `fields` of a branch's commit.
pub fn base(branch: &str, fields: &str) -> String {
    let name = Value::from(format!("refs/heads/{branch}"));
    format!("base: ref(qualifiedName: {name}) {{ target {{ {fields} }} }} ")
}

/// `query` with the fragments that it uses. GraphQL refuses any other.
pub fn with_fragments(query: &str) -> String {
    match (query.contains("{ ...pull }"), query.contains("{ ...checks }")) {
        (true, _) => format!("{query} {PULL} {CHECKS}"),
        (_, true) => format!("{query} {CHECKS}"),
        _ => query.into(),
    }
}

/// The data in what gh printed.
pub fn data(address: &Address, code: i32, stdout: &[u8], stderr: &str) -> Result<Value, Trouble> {
    let mut body: Value = serde_json::from_slice(stdout).unwrap_or_default();
    let errors = items(&body["errors"]);
    // A number that names no pull request, or a detail that the token may not see, leaves the rest good.
    let harmless = |error: &Value| match items(&error["path"]) {
        [_, _] => error["type"] == "NOT_FOUND",
        path => path.iter().any(|step| step == "checkSuite"),
    };
    if body["data"].is_object() && errors.iter().all(harmless) {
        return Ok(body["data"].take());
    }
    let said = text::line(stderr.trim_start_matches("gh: "), 300);
    let error =
        Error::new(format!("{address}: {}", if said.is_empty() { "no data" } else { &said }));
    let has = |kind: &str| errors.iter().any(|error| error["type"] == kind);
    let log_in = format!("run `gh auth login --hostname {}`", address.host);
    let limited = ["rate limit", "too quickly", "HTTP 429"].iter().any(|sign| said.contains(sign));
    Err(if limited || has("RATE_LIMITED") {
        Trouble::Away(error)
    } else if code == 4 || said.contains("HTTP 401") {
        Trouble::Refused(
            Error::new(format!("gh is not logged in to {}", address.host)).next(log_in),
        )
    } else if has("UNPROCESSABLE") {
        Trouble::Refused(error)
    } else if said.contains("HTTP 40")
        || ["NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES"].into_iter().any(has)
    {
        Trouble::Refused(error.next("see that the account of `gh auth status` has access"))
    } else {
        Trouble::Away(error)
    })
}

pub fn answer(repository: &Value, at: usize) -> Result<Option<PullRequest>> {
    let field = repository.get(format!("p{at}")).ok_or_else(unreadable)?;
    chosen(field).map(pull).transpose()
}

/// The pull request that an answer to `field` comes to.
pub fn chosen(field: &Value) -> Option<&Value> {
    let Some(all) = field["nodes"].as_array() else { return field.is_object().then_some(field) };
    let mut own = all.iter().filter(|pull| pull["isCrossRepository"] == false);
    own.clone().find(|pull| pull["state"] == "OPEN").or(own.next())
}

pub fn pull(node: &Value) -> Result<PullRequest> {
    // Commit ids become arguments of git.
    let commit = |id: &Value| {
        let id = id.as_str().filter(|id| id.len() >= 40)?;
        id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| id.to_string())
    };
    let url = line(&node["url"]).ok_or_else(unreadable)?;
    let reviews = items(&node["latestOpinionatedReviews"]["nodes"]).iter().filter(|review| {
        review["state"] == "CHANGES_REQUESTED" && review["authorCanPushToRepository"] == true
    });
    Ok(PullRequest {
        number: node["number"].as_u64().ok_or_else(unreadable)?,
        state: match node["state"].as_str() {
            Some("OPEN") => PullState::Open,
            Some("MERGED") => PullState::Merged,
            Some("CLOSED") => PullState::Closed,
            _ => return Err(unreadable()),
        },
        head: commit(&node["headRefOid"]).ok_or_else(unreadable)?.into(),
        merge_commit: commit(&node["mergeCommit"]["oid"]).map(Into::into),
        mergeable: match node["mergeable"].as_str() {
            Some("MERGEABLE") => Some(true),
            Some("CONFLICTING") => Some(false),
            _ => None,
        },
        checks: checks(&node["commits"]["nodes"][0]["commit"]["statusCheckRollup"], &url),
        decision: match node["reviewDecision"].as_str() {
            Some("APPROVED") => Some(ReviewDecision::Approved),
            Some("CHANGES_REQUESTED") => Some(ReviewDecision::ChangesRequested),
            Some("REVIEW_REQUIRED") => Some(ReviewDecision::ReviewRequired),
            _ => None,
        },
        requests: reviews.map(request).collect(),
        url,
    })
}

pub fn checks(rollup: &Value, pull_url: &str) -> Checks {
    let listed = items(&rollup["contexts"]["nodes"]);
    // A check that ran again is listed once for each run. One that has not started yet is the newest.
    let mut runs: Vec<&Value> = listed.iter().filter(|node| node.is_object()).collect();
    runs.sort_by_key(|node| node["startedAt"].as_str().unwrap_or("later"));
    let name = |node: &Value| line(&node["name"]).or(line(&node["context"])).unwrap_or_default();
    let newest: BTreeMap<_, _> =
        runs.into_iter().map(|node| ((name(node), node["checkSuite"].to_string()), node)).collect();
    let mut checks = Checks::default();
    for ((name, _), node) in newest {
        let check = Check { name, url: line(&node["detailsUrl"]).or(line(&node["targetUrl"])) };
        match node["conclusion"].as_str().or(node["state"].as_str()) {
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => checks.passed += 1,
            Some("FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE") => {
                checks.failed.push(check)
            }
            Some("CANCELLED" | "ACTION_REQUIRED" | "STALE") => checks.stopped.push(check),
            _ => checks.pending += 1,
        }
    }
    // Past the first page, only the overall state tells.
    match (unlisted(&rollup["contexts"]), rollup["state"].as_str()) {
        (0, _) => {}
        (more, Some("SUCCESS")) => checks.passed += more,
        (more, Some("FAILURE" | "ERROR")) if checks.failed.is_empty() => {
            checks.failed.push(Check {
                name: format!("one of {more} further checks"),
                url: Some(format!("{pull_url}/checks")),
            })
        }
        (more, _) => checks.pending += more,
    }
    checks
}

fn request(review: &Value) -> Request {
    let words = |node: &Value| {
        let words = text::plain(node["body"].as_str().unwrap_or_default());
        let cut = words.chars().nth(4000).map(|_| '…');
        words.trim().chars().take(4000).chain(cut).collect::<String>()
    };
    let comments = items(&review["comments"]["nodes"]).iter().map(|comment| {
        let number = comment["line"].as_u64().or(comment["originalLine"].as_u64());
        let number = number.map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{number}: {}", line(&comment["path"]).unwrap_or_default(), words(comment))
    });
    let more = Some(unlisted(&review["comments"])).filter(|&more| more > 0);
    let more = more.map(|more| format!("({more} more comments are in the pull request)"));
    let parts = [words(review)].into_iter().chain(comments).chain(more);
    Request {
        id: line(&review["id"]).unwrap_or_default(),
        author: line(&review["author"]["login"]).unwrap_or_else(|| "ghost".into()),
        text: parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
    }
}

/// The lines of a job's log that lead up to its last error, without their times. Clean-up steps follow that.
pub fn failure_in(log: &str) -> String {
    let lines: Vec<&str> = log
        .lines()
        .map(|line| {
            line.split_once("Z ")
                .filter(|(time, _)| !time.contains(' '))
                .map_or(line, |parts| parts.1)
        })
        .collect();
    let end = lines
        .iter()
        .rposition(|line| line.starts_with("##[error]"))
        .map_or(lines.len(), |at| at + 1);
    text::tail(&lines[..end].join("\n"), 40)
}

fn unlisted(connection: &Value) -> usize {
    let total = connection["totalCount"].as_u64().unwrap_or_default() as usize;
    total.saturating_sub(items(&connection["nodes"]).len())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn line(value: &Value) -> Option<String> {
    value.as_str().map(|words| text::line(words, 500)).filter(|line| !line.is_empty())
}

fn unreadable() -> Error {
    Error::new("GitHub's answer lacks what was asked for")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(number: u64, state: &str, from_fork: bool) -> Value {
        json!({"number": number, "url": "u", "state": state, "isCrossRepository": from_fork, "headRefOid": "a".repeat(40)})
    }

    #[test]
    fn a_branch_has_its_open_pull_request_or_its_newest_and_never_a_forks() {
        let number = |nodes: &[Value]| {
            answer(&json!({"p0": {"nodes": nodes}}), 0).unwrap().map(|pull| pull.number)
        };
        let (fork, closed) = (node(9, "OPEN", true), node(8, "CLOSED", false));
        assert_eq!(number(&[fork.clone(), closed.clone(), node(7, "OPEN", false)]), Some(7));
        assert_eq!(number(&[fork.clone(), closed, node(7, "MERGED", false)]), Some(8));
        assert_eq!(number(&[fork]), None);
        assert!(answer(&json!({}), 0).is_err());
    }

    #[test]
    fn only_a_checks_newest_run_counts() {
        let run = |name: &str, conclusion: Value, at: Value, workflow: &str| json!({"name": name, "conclusion": conclusion, "startedAt": at, "checkSuite": workflow, "detailsUrl": "log"});
        let nodes = json!([
            run("test", "SUCCESS".into(), "2".into(), "ci"),
            run("test", "FAILURE".into(), "1".into(), "ci"),
            run("test", "TIMED_OUT".into(), "0".into(), "nightly"),
            run("lint", Value::Null, Value::Null, "ci"),
            run("lint", "FAILURE".into(), "2027".into(), "ci"),
            run("deploy", "CANCELLED".into(), "1".into(), "ci"),
            {"context": "cla", "state": "ERROR"},
        ]);
        let check =
            |name: &str, url: Option<&str>| Check { name: name.into(), url: url.map(Into::into) };
        assert_eq!(
            checks(&json!({"contexts": {"nodes": nodes, "totalCount": 7}}), "u"),
            Checks {
                passed: 1,
                pending: 1,
                failed: vec![check("cla", None), check("test", Some("log"))],
                stopped: vec![check("deploy", Some("log"))]
            }
        );
        let unseen = json!({"state": "FAILURE", "contexts": {"nodes": [], "totalCount": 3}});
        assert_eq!(
            checks(&unseen, "u").failed,
            [check("one of 3 further checks", Some("u/checks"))]
        );
    }

    #[test]
    fn partial_data_counts_only_where_nothing_that_matters_is_missing() {
        let address = Address::parse("https://github.com/a/b", |_| None).unwrap();
        let read = |kind: &str, path: Value| {
            let body = json!({"data": {}, "errors": [{"type": kind, "path": path}]});
            data(&address, 1, body.to_string().as_bytes(), "gh: no")
        };
        assert!(read("NOT_FOUND", json!(["repository", "p0"])).is_ok());
        assert!(
            read("FORBIDDEN", json!(["repository", "p0", "checkSuite", "workflowRun"])).is_ok()
        );
        assert!(matches!(read("NOT_FOUND", json!(["repository"])), Err(Trouble::Refused(_))));
        assert!(matches!(read("INTERNAL", json!(["repository", "p0"])), Err(Trouble::Away(_))));
    }
}
