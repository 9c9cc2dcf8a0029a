//! The scratch folder, the only environment that commands get, and the end of their processes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, thread};

use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;

pub type Env = BTreeMap<String, String>;

/// Links to the system's programs, without those that could reach a live session or an account.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&tools).unwrap();
    let path = env::var_os("PATH").unwrap_or_default();
    let git = env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file());
    let system = ["/usr/bin", "/bin"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    for program in git.into_iter().chain(system.map(|entry| entry.path())) {
        let name = program.file_name().unwrap();
        if !["herdr", "herdlane", "claude", "gh"].iter().any(|hidden| name == *hidden) {
            // An earlier run may have made the link.
            let _ = symlink(&program, tools.join(name));
        }
    }
    tools
});

pub struct Scratch {
    pub root: PathBuf,
    pub home: PathBuf,
    pub env: Env,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        // Not TMPDIR: on macOS it leaves too little of a socket path's 104 bytes.
        let folder = tempfile::Builder::new().prefix("hl-").tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join("home");
        for name in ["bin", "tmp", "home/.config/herdr"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        write(&home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        write(
            &home.join(".claude/settings.json"),
            r#"{"permissions":{"defaultMode":"acceptEdits","allow":["Bash"]}}"#,
        );
        let mut scratch = Self { root, home, env: Env::new(), _folder: folder };
        scratch.set("HOME", scratch.home.display().to_string());
        scratch.set("PATH", format!("{}/bin:{}", scratch.root.display(), TOOLS.display()));
        scratch.set("TMPDIR", format!("{}/tmp", scratch.root.display()));
        scratch.set("LANG", "C.UTF-8");
        scratch.set("GIT_CONFIG_NOSYSTEM", "1");
        scratch.install("herdlane", env!("CARGO_BIN_EXE_herdlane"));
        scratch
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.into(), value.into());
    }

    /// Puts a program on the world's PATH.
    pub fn install(&self, name: &str, program: impl AsRef<Path>) {
        symlink(program, self.root.join("bin").join(name)).unwrap();
    }

    pub fn socket(&self) -> PathBuf {
        self.home.join(".config/herdr/herdr.sock")
    }

    pub fn command(&self, program: &str) -> Command {
        command(program, &self.env, &self.root)
    }
}

impl Drop for Scratch {
    /// Detached processes have no parent to find them by, but they all carry this HOME.
    fn drop(&mut self) {
        let mark = OsString::from(format!("HOME={}", self.home.display()));
        let details =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        // Again until none is left, as one may have forked meanwhile.
        for _ in 0..100 {
            let mut system = System::new().unwrap();
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
            let ours =
                system.processes().values().filter(|process| process.environ().contains(&mark));
            if ours.filter(|process| process.kill()).count() == 0 {
                break;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

pub fn command(program: &str, env: &Env, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env).current_dir(folder).stdin(Stdio::null());
    command
}

/// The main checkout of the repository that `folder` is in.
pub fn main_checkout(env: &Env, folder: &Path) -> Option<PathBuf> {
    let list =
        command("git", env, folder).args(["worktree", "list", "--porcelain"]).output().ok()?;
    Some(String::from_utf8_lossy(&list.stdout).lines().next()?.strip_prefix("worktree ")?.into())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed())
}
