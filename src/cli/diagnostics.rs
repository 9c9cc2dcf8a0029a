//! `HERDLANE_LOG`: what herdlane does inside, for whoever looks into a fault.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::error::{Context, Error, Result};

/// A file for each of the last seven days, in a folder that only its owner reads.
pub fn daily_log(folder: &Path, name: &str) -> Result<RollingFileAppender> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).context(folder.display())?;
    let log = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(7);
    log.filename_prefix(name).filename_suffix("log").build(folder).context(folder.display())
}

/// Each line is written before the program goes on, so a kill loses none.
pub fn start(level: &str, folder: &Path) -> Result<tracing::span::EnteredSpan> {
    let unknown =
        |_| Error::new(format!("HERDLANE_LOG is {level}")).next("set it to warn, debug or trace");
    let level: LevelFilter = level.parse().map_err(unknown)?;
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(daily_log(folder, "herdlane")?)
        .init();
    Ok(tracing::error_span!("herdlane", pid = std::process::id()).entered())
}
