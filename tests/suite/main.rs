//! Every test that runs the binary. `docs/testing.md` describes the harness.

mod checking;
mod cleaning;
mod coordinating;
mod dashboard;
mod diagnostics;
mod doctor;
mod documents;
mod gating;
mod handover;
mod in_herdr;
mod killing;
mod kit;
mod launching;
mod layers;
mod likeness;
mod limits;
mod looking;
mod manual;
mod merging;
mod mishaps;
mod newcomer;
mod pulls;
mod reading_git;
mod repositories;
mod shop;
mod soak;
mod starting;
mod supervising;
#[allow(dead_code)]
mod support;
mod tasks;
mod typing;
mod unreadable;
mod upgrading;
mod watching;
mod worktrees;
