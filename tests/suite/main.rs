//! Every test that runs the binary. `docs/testing.md` describes the harness.

mod coordinating;
mod dashboard;
mod handover;
mod in_herdr;
mod layers;
mod likeness;
mod looking;
mod pulls;
mod reading_git;
mod shop;
mod starting;
mod supervising;
#[allow(dead_code)]
mod support;
mod typing;
mod watching;
