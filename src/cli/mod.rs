//! Arguments and exit codes. The only reader of the environment.

mod args;
mod boards;
mod diagnostics;
mod doctor;
mod env;
mod execute;
mod exit;
mod handover;
mod init;
mod look;
mod open;
mod out;
mod plans;
mod plugin;
mod run;
mod tasks;
mod top;

pub use execute::main;
