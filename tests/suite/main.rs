//! Every test that runs the binary. `docs/testing.md` describes the harness.

mod likeness;
mod shop;
#[allow(dead_code)]
mod support;
