//! The part of GitHub's API that herdlane asks. Heads and conflicts come from the real repository.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::URL;
use crate::support::http::{Incoming, JSON, Reply};
use crate::support::scratch::{Env, command};
use crate::support::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    Offline,
    RateLimit,
    ServerError,
    LoggedOut,
    /// A pull request is made, and the answer never arrives. Happens once.
    LostAnswer,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub number: usize,
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub state: &'static str,
    pub head: String,
    pub merge_commit: Option<String>,
    pub(super) reviews: Vec<Value>,
}

#[derive(Default)]
pub struct State {
    bare: PathBuf,
    env: Env,
    pub pulls: Vec<Pull>,
    pub ci: Option<String>,
    pub outage: Option<Outage>,
    pub queries: Vec<String>,
}

static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+): (ref|pullRequests?)\(\w+: "?([^",)]+)"#).unwrap());

impl State {
    pub fn new(bare: &Path, env: &Env) -> Self {
        Self { bare: bare.into(), env: env.clone(), ..Self::default() }
    }

    fn git(&self, args: &[&str]) -> Option<String> {
        let output = command("git", &self.env, &self.bare).args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    }

    fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// An open pull request moves with its branch.
    pub fn follow_branches(&mut self) {
        for at in 0..self.pulls.len() {
            let pull = &self.pulls[at];
            if pull.state == "OPEN"
                && let Some(tip) = self.tip(&pull.branch).filter(|tip| *tip != pull.head)
            {
                self.git(&["update-ref", &format!("refs/pull/{}/head", pull.number), &tip]);
                self.pulls[at].head = tip;
            }
        }
    }

    pub fn respond(&mut self, incoming: &Incoming) -> Reply {
        let refuse =
            |status, message: &str| Some((status, JSON, json!({"message": message}).to_string()));
        let errors = |kind: &str, message: &str| {
            Some((200, JSON, json!({"errors": [{"type": kind, "message": message}]}).to_string()))
        };
        let token =
            incoming.headers.get("authorization").is_some_and(|token| token.ends_with(" dummy"));
        match self.outage {
            Some(Outage::Offline) => return None,
            Some(Outage::RateLimit) => {
                return errors("RATE_LIMITED", "API rate limit exceeded for user ID 1.");
            }
            Some(Outage::ServerError) => {
                return Some((502, "text/html", "<h1>Bad gateway</h1>".into()));
            }
            _ if !token || self.outage == Some(Outage::LoggedOut) => {
                return refuse(401, "Bad credentials");
            }
            _ => self.follow_branches(),
        }
        let path = incoming.path.strip_prefix("http://api.github.localhost/").unwrap_or_default();
        if let Some(job) = path.strip_prefix("repos/acme/shop/actions/jobs/") {
            let pull = &self.pulls[job.strip_suffix("/logs")?.parse::<usize>().ok()? - 1];
            let said = String::from_utf8_lossy(&self.run_ci(&pull.head)?.stdout).into_owned();
            let lines = said
                .lines()
                .chain(["##[error]Process completed with exit code 1.", "Post job cleanup."]);
            let log = lines.map(|line| format!("2027-01-02T10:00:00.0000000Z {line}\n"));
            return Some((200, "text/plain", log.collect()));
        }
        if path != "graphql" {
            return refuse(404, "Not Found");
        }
        let request: Value = serde_json::from_slice(&incoming.body).ok()?;
        let (query, input) = (text(&request["query"]), &request["variables"]["input"]);
        self.queries.push(query.into());
        if !query.starts_with("mutation") {
            return Some((
                200,
                JSON,
                json!({"data": {"repository": self.repository(query)}}).to_string(),
            ));
        }
        let number = match text(&input["pullRequestId"]).parse() {
            Ok(number) => number,
            Err(_) => {
                let (branch, base) =
                    (text(&input["headRefName"]).into(), text(&input["baseRefName"]).into());
                let pull = Pull {
                    number: self.pulls.len() + 1,
                    branch,
                    base,
                    state: "OPEN",
                    ..Pull::default()
                };
                if self
                    .pulls
                    .iter()
                    .any(|other| other.branch == pull.branch && other.state == "OPEN")
                {
                    return errors("UNPROCESSABLE", "A pull request already exists.");
                }
                if self.tip(&pull.branch).is_none() {
                    return errors("UNPROCESSABLE", "Head ref must be a branch");
                }
                self.pulls.push(pull);
                self.follow_branches();
                self.pulls.len()
            }
        };
        let pull = &mut self.pulls[number - 1];
        (pull.title, pull.body) = (text(&input["title"]).into(), text(&input["body"]).into());
        let data = json!({"data": {"done": {"pullRequest": self.node(&self.pulls[number - 1])}}});
        self.outage.take().is_none().then(|| (200, JSON, data.to_string()))
    }

    fn repository(&self, query: &str) -> Value {
        let mut found = json!({"id": "shop"});
        for (_, [alias, field, argument]) in FIELD.captures_iter(query).map(|field| field.extract())
        {
            let mut pulls = self.pulls.iter().rev();
            found[alias] = match field {
                "ref" => json!(self.git(&["rev-parse", "--verify", argument]).map(|oid| {
                    let checks =
                        query.contains("target { ...checks }").then(|| self.rollup(&oid, 0));
                    json!({"target": {"oid": oid, "statusCheckRollup": checks}})
                })),
                "pullRequest" => json!(
                    pulls
                        .find(|pull| pull.number.to_string() == argument)
                        .map(|pull| self.node(pull))
                ),
                _ => {
                    let nodes =
                        pulls.filter(|pull| pull.branch == argument).map(|pull| self.node(pull));
                    json!({"nodes": nodes.collect::<Vec<_>>()})
                }
            };
        }
        found
    }

    fn run_ci(&self, commit: &str) -> Option<Output> {
        command("sh", &self.env, &self.bare)
            .args(["-c", self.ci.as_ref()?])
            .env("COMMIT", commit)
            .output()
            .ok()
    }

    fn rollup(&self, commit: &str, job: usize) -> Option<Value> {
        self.run_ci(commit).map(|output| {
            let (state, conclusion) = match output.status.code() {
                Some(0) => ("SUCCESS", Some("SUCCESS")),
                Some(2) => ("PENDING", None),
                Some(3) => ("FAILURE", Some("CANCELLED")),
                _ => ("FAILURE", Some("FAILURE")),
            };
            let check = json!({
                "name": "test", "conclusion": conclusion, "startedAt": "2027-01-02T10:00:00Z",
                "detailsUrl": format!("{URL}/actions/runs/1/job/{job}"),
            });
            json!({"state": state, "contexts": {"totalCount": 1, "nodes": [check]}})
        })
    }

    fn node(&self, pull: &Pull) -> Value {
        let rollup = self.rollup(&pull.head, pull.number);
        let mergeable = match pull.state {
            "OPEN"
                if self.git(&["merge-tree", "--write-tree", &pull.base, &pull.head]).is_some() =>
            {
                "MERGEABLE"
            }
            "OPEN" => "CONFLICTING",
            _ => "UNKNOWN",
        };
        json!({
            "id": pull.number.to_string(), "number": pull.number, "url": format!("{URL}/pull/{}", pull.number),
            "state": pull.state, "isCrossRepository": false, "headRefOid": pull.head, "mergeable": mergeable,
            "reviewDecision": null, "mergeCommit": pull.merge_commit.as_ref().map(|oid| json!({"oid": oid})),
            "commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
            "latestOpinionatedReviews": {"nodes": pull.reviews},
        })
    }
}
