//! Every test that runs the binary. `docs/testing.md` describes the harness.

mod layers;
mod likeness;
mod shop;
mod starting;
#[allow(dead_code)]
mod support;
mod watching;
