//! Pull requests, through the `gh` program and its log-in. Knows nothing of lanes or git, and cannot merge.

mod address;
mod wire;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use serde_json::{Value, json};

pub use address::Address;

use crate::commit::CommitId;
use crate::error::Error;
use crate::pull::{Check, PullRequest};
use crate::sys::process;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(60);
/// GitHub takes 256 and 65,536 characters.
const MAX_TITLE: usize = 200;
const MAX_BODY: usize = 60_000;

/// Why there is no answer. Neither kind means that there is no pull request.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// Offline, rate-limited or a server's error: it passes by itself.
    Away(Error),
    /// A person has to act.
    Refused(Error),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        let (Trouble::Away(error) | Trouble::Refused(error)) = trouble;
        error
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Which<'a> {
    /// The branch's open pull request, else its newest. Never one from a fork.
    Branch(&'a str),
    /// Costs a tenth as much of the rate limit.
    Number(u64),
}

/// What a new pull request says.
pub struct NewPull<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

/// One repository on GitHub or GitHub Enterprise.
#[derive(Clone, Debug)]
pub struct Forge {
    folder: PathBuf,
    pub address: Address,
}

impl Forge {
    /// The repository that the first fitting one of a remote's `urls` names.
    pub fn at(folder: &Path, urls: &[String]) -> Result<Self, Error> {
        let real_host = |alias: &str| {
            let mut ssh = process::command("ssh", folder);
            let output = process::output_within(ssh.args(["-G", alias]), b"", PATIENCE).ok()?;
            let settings = String::from_utf8_lossy(&output.stdout);
            settings.lines().find_map(|line| Some(line.strip_prefix("hostname ")?.into()))
        };
        let address =
            urls.iter().find_map(|url| Address::parse(url, real_host)).ok_or_else(|| {
                // A URL can hold a password, so it is not shown.
                Error::new("the remote's URL names no repository on GitHub")
                    .next("see `git remote -v`, or choose another merge mode")
            })?;
        Ok(Self { folder: folder.into(), address })
    }

    /// The commit of the branch `base`, and the pull requests, in one request.
    /// `None` is the forge's word that there is no such pull request.
    pub fn survey(
        &self,
        base: &str,
        wanted: &[Which],
    ) -> Result<(CommitId, Vec<Option<PullRequest>>), Trouble> {
        let (found, pulls) = self.pulls(&wire::base(base, "oid"), wanted)?;
        let gone = || {
            Error::new(format!("{} has no branch {base}", self.address))
                .next("push it, or set `base`")
        };
        Ok((found["base"]["target"]["oid"].as_str().ok_or_else(gone)?.into(), pulls))
    }

    /// The checks that the branch's newest commit has failed.
    pub fn failed_on(&self, branch: &str) -> Result<Vec<Check>, Trouble> {
        let found = self.repository(&wire::base(branch, "...checks"))?;
        Ok(wire::checks(&found["base"]["target"]["statusCheckRollup"], "").failed)
    }

    fn pulls(
        &self,
        also: &str,
        wanted: &[Which],
    ) -> Result<(Value, Vec<Option<PullRequest>>), Trouble> {
        let fields: String =
            wanted.iter().enumerate().map(|(at, which)| wire::field(at, *which)).collect();
        let found = self.repository(&format!("{also}{fields}"))?;
        let pulls = (0..wanted.len()).map(|at| wire::answer(&found, at).map_err(Trouble::Away));
        let pulls = pulls.collect::<Result<_, _>>()?;
        Ok((found, pulls))
    }

    /// A failed check in words for whoever repairs it, with the end of its log where GitHub Actions ran it.
    pub fn explain(&self, check: &Check) -> String {
        let log = |url: &String| {
            let job: u64 =
                url.split_once("/actions/runs/")?.1.split_once("/job/")?.1.parse().ok()?;
            let Address { owner, name, .. } = &self.address;
            let output = self.api(&[&format!("repos/{owner}/{name}/actions/jobs/{job}/logs")], b"");
            let output = output.ok().filter(|output| output.status.success())?;
            Some(format!("\n{}", wire::failure_in(&String::from_utf8_lossy(&output.stdout))))
        };
        let details =
            check.url.as_ref().map(|url| format!(" {url}{}", log(url).unwrap_or_default()));
        format!("The check “{}” failed.{}", check.name, details.unwrap_or_default())
    }

    /// Opens a pull request for a pushed branch, or gives its open one this title and body.
    /// GitHub allows one open pull request for a branch and base, so a second call never makes two.
    pub fn open(&self, new: &NewPull) -> Result<PullRequest, Trouble> {
        let fields = format!("id {}", wire::field(0, Which::Branch(new.branch)));
        let found = self.repository(&fields)?;
        let mut input = json!({
            "title": text::line(new.title, MAX_TITLE),
            "body": text::plain(new.body).chars().take(MAX_BODY).collect::<String>(),
        });
        let open = wire::chosen(&found["p0"]).filter(|pull| pull["state"] == "OPEN");
        let (verb, kind) = match open {
            Some(pull) => {
                input["pullRequestId"] = pull["id"].clone();
                ("update", "Update")
            }
            None => {
                input["repositoryId"] = found["id"].clone();
                input["headRefName"] = new.branch.into();
                input["baseRefName"] = new.base.into();
                ("create", "Create")
            }
        };
        let mutation = format!(
            "mutation($input: {kind}PullRequestInput!) {{ done: {verb}PullRequest(input: $input) {{ pullRequest {{ ...pull }} }} }}"
        );
        let data = self.ask(&mutation, json!({ "input": input }))?;
        wire::pull(&data["done"]["pullRequest"]).map_err(Trouble::Away)
    }

    fn repository(&self, fields: &str) -> Result<Value, Trouble> {
        let query = format!(
            "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        );
        let variables = json!({ "owner": self.address.owner, "name": self.address.name });
        Ok(self.ask(&query, variables)?["repository"].take())
    }

    fn api(&self, args: &[&str], input: &[u8]) -> io::Result<Output> {
        let mut gh = process::command("gh", &self.folder);
        gh.args(["api", "--hostname", &self.address.host]).args(args).envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ]);
        for forced in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"] {
            gh.env_remove(forced);
        }
        process::output_within(&mut gh, input, PATIENCE)
    }

    /// The request goes in on stdin, where gh expands nothing.
    fn ask(&self, query: &str, variables: Value) -> Result<Value, Trouble> {
        let request =
            json!({ "query": wire::with_fragments(query), "variables": variables }).to_string();
        match self.api(&["graphql", "--input", "-"], request.as_bytes()) {
            Ok(output) => wire::data(
                &self.address,
                process::code(output.status),
                &output.stdout,
                &String::from_utf8_lossy(&output.stderr),
            ),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Trouble::Refused(
                Error::new("pull requests need GitHub's `gh`, which is not on PATH")
                    .next("install it (https://cli.github.com) and run `gh auth login`"),
            )),
            Err(error) => Err(Trouble::Away(Error::new(format!("gh: {error}")))),
        }
    }
}
