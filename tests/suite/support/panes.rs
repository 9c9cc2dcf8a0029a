//! What a person does in herdr, through its socket, the same on both back ends.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::{Backend, PATIENCE, World, items, pid, text, wait_for};

/// The id of a test's own requests, which the fake leaves out of its record.
pub const OWN_ID: &str = "test";

impl World {
    pub fn socket(&self) -> PathBuf {
        self.scratch.socket()
    }

    /// One request: herdr's `result`, or its `error`. No answer gives the code `unreachable`.
    pub fn herdr(&self, method: &str, params: Value) -> Result<Value, Value> {
        let request = format!("{}\n", json!({ "id": OWN_ID, "method": method, "params": params }));
        let exchange = || -> io::Result<Value> {
            let mut stream = UnixStream::connect(self.socket())?;
            stream.write_all(request.as_bytes())?;
            stream.set_read_timeout(Some(PATIENCE))?;
            let mut line = String::new();
            BufReader::new(stream).read_line(&mut line)?;
            Ok(serde_json::from_str(&line)?)
        };
        let mut reply = exchange()
            .map_err(|error| json!({ "code": "unreachable", "message": error.to_string() }))?;
        if reply["error"].is_null() {
            Ok(reply["result"].take())
        } else {
            Err(reply["error"].take())
        }
    }

    /// The visible text of a pane.
    #[track_caller]
    pub fn screen(&self, pane: &str) -> String {
        self.read_pane(pane, "text").unwrap()
    }

    #[track_caller]
    pub fn ansi_screen(&self, pane: &str) -> String {
        self.read_pane(pane, "ansi").unwrap()
    }

    pub(super) fn read_pane(&self, pane: &str, format: &str) -> Result<String, Value> {
        let params = json!({ "pane_id": pane, "source": "visible", "format": format, "strip_ansi": format == "text" });
        Ok(text(&self.herdr("pane.read", params)?["read"]["text"]).to_owned())
    }

    #[track_caller]
    pub fn wait_screen(&self, pane: &str, text: &str) {
        self.until(&format!("{text:?} in pane {pane}"), || {
            self.read_pane(pane, "text").is_ok_and(|screen| screen.contains(text))
        });
    }

    /// The pane's entry in `agent.list`, or null.
    #[track_caller]
    pub fn agent(&self, pane: &str) -> Value {
        let list = self.herdr("agent.list", json!({})).unwrap();
        items(&list["agents"])
            .iter()
            .find(|agent| agent["pane_id"] == pane)
            .cloned()
            .unwrap_or_default()
    }

    /// Waits for one of herdr's statuses. `idle` includes `done`.
    #[track_caller]
    pub fn wait_agent(&self, pane: &str, status: &str) -> Value {
        wait_for(&format!("the agent in {pane} to be {status}"), || {
            let agent = self.agent(pane);
            (text(&agent["agent_status"]).replace("done", "idle") == status).then_some(agent)
        })
    }

    /// Opens a workspace and returns its pane. A relative path starts at the repository.
    pub fn open_pane(&self, folder: impl AsRef<Path>) -> String {
        let cwd = self.repo.join(folder).canonicalize().unwrap();
        text(
            &self.herdr("workspace.create", json!({ "cwd": cwd })).unwrap()["root_pane"]["pane_id"],
        )
        .to_owned()
    }

    /// Starts Claude Code once the pane's shell is ready, and does not wait for it.
    #[track_caller]
    pub fn launch(&self, pane: &str, name: &str, args: &[&str]) -> Value {
        self.wait_screen(pane, "$");
        let params = json!({ "pane_id": pane, "name": name, "kind": "claude", "args": args });
        wait_for("the shell to be free", || match self.herdr("agent.start", params.clone()) {
            Err(error) if error["code"] == "agent_pane_busy" => None,
            other => Some(other.unwrap()),
        })
    }

    /// Claude Code in a new workspace in the repository, ready for a prompt. Returns its pane.
    #[track_caller]
    pub fn start_agent(&self, name: &str, args: &[&str]) -> String {
        let pane = self.open_pane(".");
        self.launch(&pane, name, args);
        self.until("the agent to be ready", || self.agent(&pane)["interactive_ready"] == true);
        self.wait_screen(&pane, "❯");
        pane
    }

    /// Types one short line without Enter, and waits until it shows.
    #[track_caller]
    pub fn type_draft(&self, pane: &str, text: &str) {
        self.herdr("pane.send_text", json!({ "pane_id": pane, "text": text })).unwrap();
        self.wait_screen(pane, text.trim());
    }

    /// Pastes and presses Enter, with no look at the screen.
    #[track_caller]
    pub fn submit(&self, pane: &str, text: &str) {
        self.herdr("pane.send_input", json!({ "pane_id": pane, "text": text, "keys": ["enter"] }))
            .unwrap();
    }

    #[track_caller]
    pub fn press(&self, pane: &str, keys: &[&str]) {
        self.herdr("pane.send_keys", json!({ "pane_id": pane, "keys": keys })).unwrap();
    }

    /// The pane's Claude Code, as `pane.process_info` lists it.
    #[track_caller]
    pub fn agent_process(&self, pane: &str) -> Value {
        wait_for("Claude Code's process", || {
            let info = self.herdr("pane.process_info", json!({ "pane_id": pane })).ok()?;
            let processes = items(&info["process_info"]["foreground_processes"]);
            processes.iter().find(|process| process["argv"][0] == "claude").cloned()
        })
    }

    /// Claude Code's own status file, or null.
    pub fn status_file(&self, pane: &str) -> Value {
        super::fake::read_json(
            &self.home.join(format!(".claude/sessions/{}.json", self.agent_process(pane)["pid"])),
        )
    }

    /// `kill -9`. Returns at once, as herdlane may start the agent again before a test sees it gone.
    #[track_caller]
    pub fn kill_agent(&self, pane: &str) {
        let id = serde_json::from_value(self.agent_process(pane)["pid"].take()).unwrap();
        kill(pid(id), Signal::SIGKILL).unwrap();
    }

    pub fn restart_herdr(&self) {
        self.stop_herdr();
        self.start_herdr();
    }

    pub fn stop_herdr(&self) {
        match &self.backend {
            Backend::Real(real) => {
                self.herdr("server.stop", json!({})).unwrap();
                real.wait_for_exit();
            }
            _ => self.the_fake().stop(),
        }
    }

    pub fn start_herdr(&self) {
        match &self.backend {
            Backend::Real(real) => real.start(&self.scratch),
            _ => self.the_fake().start(),
        }
        self.until("herdr to answer", || self.herdr("workspace.list", json!({})).is_ok());
    }
}
