//! herdlane runs a Markdown board of lanes to the end. `docs/architecture.md` maps the modules.

pub mod config;
pub mod document;
