//! A GitHub on loopback for the real `gh`, with a bare repository as the world's `origin`.

mod api;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{env, fs};

use super::http::Server;
use super::{World, wait_for};
use api::State;
pub use api::{Outage, Pull};

/// gh talks plain HTTP to this host, and does so through the proxy that it is given.
const URL: &str = "http://github.localhost/acme/shop";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

pub struct GitHub<'a> {
    world: &'a World,
    pub bare: PathBuf,
    /// Someone else's clone.
    clone: PathBuf,
    state: Arc<Mutex<State>>,
    _server: Server,
}

impl World {
    /// Pushes `main` to a new `origin` and puts gh on the PATH. Panics on a machine without gh.
    #[track_caller]
    pub fn github(&self) -> GitHub<'_> {
        let gh = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("gh"))
            .find(|gh| gh.is_file())
            .expect("this test needs gh on the PATH");
        let (bare, clone) = (self.root.join("origin.git"), self.root.join("colleague"));
        self.git_in(&self.root, &["init", "-q", "--bare", "-b", "main", "origin.git"]);
        self.git(&["config", "--global", &format!("url.{}.insteadOf", bare.display()), URL]);
        self.git(&["remote", "add", "origin", URL]);
        self.git(&["push", "-qu", "origin", "main"]);
        self.git_in(&self.root, &["clone", "-q", "origin.git", "colleague"]);

        let state = Arc::new(Mutex::new(State::new(&bare, &self.scratch.env)));
        let shared = state.clone();
        let server = Server::start(move |incoming| shared.lock().unwrap().respond(incoming));
        let (wrapper, proxy) = (self.root.join("bin/gh"), format!("http://{}", server.address));
        let gh = shlex::try_quote(gh.to_str().unwrap()).unwrap();
        let settings = format!("GH_TOKEN=dummy HTTP_PROXY={proxy} HTTPS_PROXY={proxy} NO_PROXY=");
        let settings = format!("{settings} GH_ENTERPRISE_TOKEN=dummy GH_TELEMETRY=0");
        // Not written by this process: a file that a forking thread holds open cannot be run.
        let script = format!("#!/bin/sh\n{settings} exec {gh} \"$@\"\n");
        self.command("tee", &[wrapper.to_str().unwrap()]).write_stdin(script).assert().success();
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        GitHub { world: self, bare, clone, state, _server: server }
    }
}

impl GitHub<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap();
        state.follow_branches();
        state
    }

    /// git in the remote repository.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.world.git_in(&self.bare, args)
    }

    pub fn pulls(&self) -> Vec<Pull> {
        self.state().pulls.clone()
    }

    /// Waits until the branch has an open pull request.
    #[track_caller]
    pub fn wait_pull(&self, branch: &str) -> Pull {
        let open = |pull: &Pull| pull.branch == branch && pull.state == "OPEN";
        wait_for(&format!("a pull request for {branch}"), || self.pulls().into_iter().find(open))
    }

    /// Gives every commit a check named `test`: this shell code, run in the remote repository with `$COMMIT`.
    /// Exit code 0 passes, 2 is still running, 3 was cancelled, any other fails. What it prints is the job's log.
    pub fn ci(&self, script: &str) {
        self.state().ci = Some(script.into());
    }

    pub fn outage(&self, outage: Option<Outage>) {
        self.state().outage = outage;
    }

    /// Every GraphQL query so far.
    pub fn queries(&self) -> Vec<String> {
        self.state().queries.clone()
    }

    /// `member`: the reviewer may push to the repository.
    pub fn request_changes(&self, number: usize, author: &str, member: bool, comment: &str) {
        let reviews = &mut self.state().pulls[number - 1].reviews;
        reviews.push(serde_json::json!({
            "id": format!("R{number}-{}", reviews.len()), "state": "CHANGES_REQUESTED", "body": "Not yet.",
            "authorCanPushToRepository": member, "author": {"login": author},
            "comments": {"totalCount": 1, "nodes": [{"path": "a.txt", "line": 1, "originalLine": 1, "body": comment}]},
        }));
    }

    /// `OPEN` or `CLOSED`.
    pub fn set_state(&self, number: usize, state: &'static str) {
        self.state().pulls[number - 1].state = state;
    }

    /// Presses the merge button, which fails on a conflict. The branch stays.
    #[track_caller]
    pub fn merge(&self, number: usize, method: Method) {
        let mut state = self.state();
        let pull = &mut state.pulls[number - 1];
        let script = match method {
            Method::Merge => format!("git merge -q --no-ff -m Merge {}", pull.head),
            Method::Squash => {
                format!("git merge -q --squash {} && git commit -qm Squash", pull.head)
            }
            Method::Rebase => format!(
                "git checkout -q {} && git rebase -qf --ignore-date origin/{}",
                pull.head, pull.base
            ),
        };
        pull.merge_commit = Some(self.push(&pull.base, &script));
        pull.state = "MERGED";
    }

    /// Someone else runs `script` on the remote's `branch`, or on `main` if there is none, and force-pushes the result there.
    #[track_caller]
    pub fn push(&self, branch: &str, script: &str) -> String {
        let script = format!(
            "git fetch -qp; git checkout -q --detach origin/{branch} || git checkout -q --detach origin/main
            {script}
            git push -qf origin HEAD:refs/heads/{branch}"
        );
        self.world.command("sh", &["-ec", &script]).current_dir(&self.clone).assert().success();
        self.world.git_in(&self.clone, &["rev-parse", "HEAD"])
    }
}
