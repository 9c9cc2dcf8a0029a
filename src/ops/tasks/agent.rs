//! One fresh agent run. Usage limits and overloads are waited out.

use std::path::Path;

use super::Tell;
use crate::claude::{self, print};
use crate::document::tasks::Routing;
use crate::error::Result;
use crate::lane::{Chat, Failure, Fault, Lane, Run, Signal};
use crate::ops::Repo;
use crate::ops::child::{self, Child, Ended};
use crate::ops::outfit::Outfit;
use crate::store::Store;
use crate::sys;
use crate::text;

const OVERLOADS: u32 = 8;

pub struct Agent<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub row: Option<(&'a Lane, &'a Run)>,
    pub log: &'a Path,
    pub tell: Tell<'a>,
}

pub struct Answer {
    /// Its last message, or why the run broke off.
    pub text: Result<String, String>,
    pub denials: Option<String>,
    pub cost: f64,
}

impl Agent<'_> {
    /// `flags` are further ones for Claude Code. All attempts share the budget.
    pub fn ask(&self, prompt: &str, routing: &Routing, flags: &[String]) -> Result<Answer> {
        let (mut chat, mut cost) = (Chat::default(), 0.0);
        let budget: Option<f64> = routing.budget.and_then(|budget| budget.parse().ok());
        loop {
            let left =
                budget.map(|budget| (((budget - cost) * 1e6).round().max(1.0) / 1e6).to_string());
            let routing = Routing { budget: left.as_deref(), ..routing.clone() };
            let Ended { code, output, ending } = self.once(prompt, &routing, flags)?;
            let exited = || format!("the agent exited with {code}: {}", text::tail(&output, 8));
            let Some(ending) = ending else {
                let text = if code == 0 { Ok(output) } else { Err(exited()) };
                return Ok(Answer { text, denials: None, cost });
            };
            cost += ending.total_cost_usd.unwrap_or_default();
            if let Some((fault, message)) = ending.fault(sys::now()).zip(ending.error()) {
                chat.hear("", Signal::Failed(Failure { fault, message }), sys::now());
            }
            let text = match ending.error() {
                _ if ending.is_over_budget() => Err("budget exceeded".into()),
                Some(_) if self.wait_out(&chat)? => continue,
                Some(error) => Err(error),
                None if code != 0 => Err(exited()),
                None => Ok(ending.result.clone()),
            };
            return Ok(Answer { text, denials: ending.denials(), cost });
        }
    }

    fn once(&self, prompt: &str, routing: &Routing, flags: &[String]) -> Result<Ended> {
        let (repo, agent) = (self.repo, &self.repo.config.agent);
        let is_claude = agent.command.is_empty();
        let outfitted = match self.row.filter(|_| is_claude) {
            Some((lane, _)) => Outfit::write(repo, lane, false)?.flags(repo, "").print(),
            None => print::flags(&agent.args, agent.permission_mode.as_deref()),
        };
        let words = match is_claude {
            true => {
                [&[claude::PROGRAM.into()], &outfitted[..], &print::routing_flags(routing), flags]
                    .concat()
            }
            false => agent.command.clone(),
        };
        let folder = self.row.map_or(repo.checkout(), |(lane, _)| &lane.worktree);
        let mut command = child::command(repo, &words, folder)?;
        command.envs(routing.model.map(|model| ("HERDLANE_MODEL", model)));
        command.envs(self.row.into_iter().flat_map(|(lane, _)| repo.worker_env(lane)));
        let show = &|line: &str| (self.tell)(&format!("    {line}"));
        let last_words = Some("rafa:report\n");
        let ended =
            Child { repo, command, input: prompt, is_claude, last_words, log: self.log, show }
                .run()?;
        self.row.into_iter().try_for_each(|(_, run)| ended.count(self.store, run))?;
        Ok(ended)
    }

    /// False where trying again will not help. A lane's limit is recorded, so that the board pauses too.
    fn wait_out(&self, chat: &Chat) -> Result<bool> {
        let Some((at, failure)) = chat.retry_at().zip(chat.failure.as_ref()) else {
            return Ok(false);
        };
        if failure.fault == Fault::Overload && chat.failures > OVERLOADS {
            return Ok(false);
        }
        (self.tell)(&format!(
            "    {}; again in {}",
            failure.message,
            text::span(at - sys::now() + 500)
        ));
        self.row.into_iter().try_for_each(|(lane, _)| self.store.put(&lane.name, chat))?;
        self.repo.ring();
        // By the clock, which goes on while the machine sleeps.
        while sys::now() < at {
            sys::sleep((at - sys::now()).clamp(0, 5000) as u64);
        }
        self.row.into_iter().try_for_each(|(lane, _)| self.store.delete::<Chat>(&lane.name))?;
        Ok(true)
    }
}
