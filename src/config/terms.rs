//! The part of the config that decides what lands, and who hears of it. A running board keeps it, whatever becomes of the file.

use serde::{Deserialize, Serialize};

use super::{AgentSettings, Config, Merge, Reviewer};
use crate::document::Headings;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub base: Option<String>,
    pub merge: Merge,
    pub squash: bool,
    pub setup: Vec<String>,
    pub gate: Vec<String>,
    pub max_repairs: u32,
    pub review: Option<Reviewer>,
    pub agent: AgentSettings,
    /// Without them, a plan's dependencies and approvals are not found.
    pub headings: Headings,
    pub notify: Vec<String>,
}

impl Config {
    /// `default_branch`: the base where the config names none.
    pub fn terms(&self, default_branch: Option<&str>) -> Terms {
        let Self { base, merge, squash, setup, gate, max_repairs, review, agent, headings, .. } =
            self.clone();
        let base = base.or(default_branch.map(Into::into));
        let notify = self.notify.clone();
        Terms { base, merge, squash, setup, gate, max_repairs, review, agent, headings, notify }
    }

    pub fn under(&self, terms: &Terms) -> Self {
        let Terms {
            base,
            merge,
            squash,
            setup,
            gate,
            max_repairs,
            review,
            agent,
            headings,
            notify,
        } = terms.clone();
        Self {
            base,
            merge,
            squash,
            setup,
            gate,
            max_repairs,
            review,
            agent,
            headings,
            notify,
            ..self.clone()
        }
    }
}

impl Terms {
    /// The keys in which they differ.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        let keys = [
            ("base", self.base != other.base),
            ("merge", self.merge != other.merge),
            ("squash", self.squash != other.squash),
            ("setup", self.setup != other.setup),
            ("gate", self.gate != other.gate),
            ("max_repairs", self.max_repairs != other.max_repairs),
            ("review", self.review != other.review),
            ("agent", self.agent != other.agent),
            ("headings", self.headings != other.headings),
            ("notify", self.notify != other.notify),
        ];
        keys.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }
}
