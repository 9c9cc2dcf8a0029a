//! herdlane runs a Markdown board of lanes to the end. `docs/architecture.md` maps the modules.

pub mod check;
pub mod claude;
pub mod cli;
pub mod config;
pub mod document;
pub mod error;
pub mod forge;
pub mod git;
pub mod handover;
pub mod herdr;
pub mod kit;
pub mod lane;
pub mod ops;
pub mod pull;
pub mod schedule;
pub mod store;
pub mod sys;
pub mod text;
pub mod view;
