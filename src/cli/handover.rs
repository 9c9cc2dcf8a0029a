//! `handover`, and the process that it detaches.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use clap::CommandFactory;
use clap::error::ErrorKind;

use super::args::{Cli, Handover};
use super::exit::{DONE, FAILED};
use super::out;
use crate::commands::handover;
use crate::error::{Error, Result};
use crate::repo::{Env, Repo};
use crate::sys::process;

/// The detached process's first line, once it holds the pane. Any other line is why it does not.
const HOLDS: &str = "holds the pane";

pub fn handover(env: Env, args: Handover) -> Result<u8> {
    let Some(pane) = args.pane.clone().or(env.pane.clone()) else {
        Cli::command()
            .error(
                ErrorKind::MissingRequiredArgument,
                "no pane: run this inside herdr, or pass --pane ID",
            )
            .exit()
    };
    let log = env.cwd.join(&args.log);
    if !args.foreground && !args.detached {
        let mut command = process::command(&env.exe, &env.cwd);
        command
            .args([
                "handover",
                "--detached",
                &format!("--send={}", args.send),
                &format!("--pane={pane}"),
                "--log",
            ])
            .arg(&log);
        let mut child = process::detach(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let word = child
            .stdout
            .take()
            .and_then(|stdout| BufReader::new(stdout).lines().next())
            .transpose()?;
        return match word.as_deref() {
            Some(HOLDS) => Ok(DONE).inspect(|_| {
                out::line(format_args!(
                    "hand-over started: pid {}, log {}",
                    child.id(),
                    log.display()
                ))
            }),
            why => Err(Error::new(format!(
                "hand-over not started: {}",
                why.unwrap_or("its process ended")
            ))),
        };
    }
    let started = match handover::start(&env, &pane, &args.send, &log) {
        Ok(started) => started,
        Err(error) if args.detached => {
            return Ok(FAILED).inspect(|_| out::line(crate::text::line(&error.to_string(), 1000)));
        }
        Err(error) => {
            return Err(Error {
                cause: format!("hand-over not started: {}", error.cause),
                ..error
            });
        }
    };
    if args.detached {
        out::line(HOLDS);
    }
    // A hand-over needs no repository; in one, the config's timeouts hold.
    let repo = Repo::discover(env.clone()).ok();
    let config = repo.as_ref().map(|repo| repo.config.clone()).unwrap_or_default();
    started.finish((&config.handover).into(), repo.as_ref())?;
    out::line("delivered: the new chat has the line");
    Ok(DONE)
}
