//! `doctor`.

use super::exit::{DONE, FAILED};
use super::{env, out};
use crate::commands::doctor;
use crate::diagnosis::Level;
use crate::error::Result;
use crate::repo::Env;
use crate::view;

pub fn doctor(env: &Env, gate: bool, json: bool) -> Result<u8> {
    let findings = doctor::examine(env, gate);
    let all = serde_json::json!({"findings": findings});
    out::either(json, &all, || view::diagnoses(&findings, env::style()))?;
    Ok(if findings.iter().any(|finding| finding.level == Level::Error) { FAILED } else { DONE })
}
