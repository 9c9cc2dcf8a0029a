//! The herdr plugin: its installation, and what herdr calls.

use super::args::{Plugin, Top};
use super::{env, out, top};
use crate::commands::plugin;
use crate::error::Result;
use crate::repo::{Env, Repo};

const KEYS: &str = r#"To give it keys, add this to herdr's config.toml and run `herdr server reload-config`:

[[keys.command]]
key = "prefix+d"
type = "plugin_action"
command = "herdlane.dashboard"

[[keys.command]]
key = "prefix+a"
type = "plugin_action"
command = "herdlane.next""#;

pub fn plugin(env: Env, command: &Plugin) -> Result<()> {
    match command {
        Plugin::Install => {
            out::line(format_args!("linked {}\n{KEYS}", plugin::install(&env)?.display()));
            Ok(())
        }
        Plugin::Dashboard => plugin::open_dashboard(&env),
        Plugin::Next => plugin::jump_to_next(&env),
        Plugin::Top => {
            let cwd = env::folder_in_view().unwrap_or_else(|| env.cwd.clone());
            let repo = Repo::discover(Env { cwd, ..env });
            if let Err(error) = repo.and_then(|repo| top::top(repo, &Top::default(), true)) {
                // The popup closes with this process.
                out::error(&error);
                out::line("Press Enter.");
                std::io::stdin().read_line(&mut String::new())?;
            }
            Ok(())
        }
    }
}
