//! `agent.command`: any program that reads its assignment on stdin.

use super::batch::{Assignment, Batch};
use super::seam::Agent;
use super::setup::Setup;
use crate::document::tasks::Routing;
use crate::error::Result;

pub struct Command;

impl Agent for Command {
    fn batch(&self, setup: &Setup, _: Assignment, _: &Routing, input: &str) -> Result<Batch> {
        Ok(Batch {
            words: setup.config.agent.command.clone(),
            input: input.into(),
            routing: String::new(),
        })
    }
}
