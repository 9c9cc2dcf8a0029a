//! A private herdr server whose panes run Claude Code against the scripted model.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use super::api;
use super::http::Server;
use super::model::Model;
use super::scratch::{Scratch, write};
use super::wait_for;

/// Several Claude Codes at once starve each other on a small machine.
static TURN: Mutex<()> = Mutex::new(());

/// The paths of herdr and Claude Code, if the environment gives them.
pub fn programs() -> Option<[PathBuf; 2]> {
    let find = |name| {
        Some(fs::canonicalize(env::var_os(name)?).unwrap_or_else(|error| panic!("{name}: {error}")))
    };
    match (find("HERDLANE_TEST_HERDR"), find("HERDLANE_TEST_CLAUDE")) {
        (Some(herdr), Some(claude)) => Some([herdr, claude]),
        (None, None) => None,
        _ => panic!("set both HERDLANE_TEST_HERDR and HERDLANE_TEST_CLAUDE, or neither"),
    }
}

pub struct Real {
    server: Mutex<Option<Child>>,
    _api: Server,
    _turn: MutexGuard<'static, ()>,
}

impl Real {
    pub fn new([herdr, claude]: &[PathBuf; 2], scratch: &mut Scratch, model: Arc<Model>) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let api = api::serve(model);
        let url = format!("http://{}", api.address);
        scratch.install("herdr", herdr);
        scratch.install("claude", claude);
        scratch.set("HERDR_SOCKET_PATH", scratch.socket().display().to_string());
        for (name, value) in [
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            ("ANTHROPIC_BASE_URL", &url),
            ("ANTHROPIC_AUTH_TOKEN", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            // An `error` step ends the turn at once.
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            // Whatever would still leave the machine ends at the scripted model, which refuses it.
            ("HTTPS_PROXY", &url),
            ("NO_PROXY", "127.0.0.1"),
        ] {
            scratch.set(name, value);
        }
        let config =
            "onboarding = false\n\n[update]\nmanifest_check = false\nversion_check = false\n";
        write(&scratch.home.join(".config/herdr/config.toml"), config);
        let installed =
            scratch.command("herdr").args(["integration", "install", "claude"]).output().unwrap();
        assert!(installed.status.success(), "{installed:?}");
        Self { server: Mutex::default(), _api: api, _turn: turn }
    }

    pub fn start(&self, scratch: &Scratch) {
        let server = scratch
            .command("herdr")
            .arg("server")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        *self.server.lock().unwrap() = Some(server.unwrap());
    }

    pub fn wait_for_exit(&self) {
        wait_for("herdr to stop", || self.server.lock().unwrap().as_mut()?.try_wait().unwrap());
    }
}
