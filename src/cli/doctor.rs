//! `doctor`.

use super::{DONE, FAILED, env, out};
use crate::error::Result;
use crate::ops::Env;
use crate::ops::doctor::{self, Level};
use crate::view;

pub fn doctor(env: &Env, json: bool) -> Result<u8> {
    let findings = doctor::examine(env);
    let all = serde_json::json!({"findings": findings});
    out::either(json, &all, || view::findings(&findings, env::style()))?;
    Ok(if findings.iter().any(|finding| finding.level == Level::Error) { FAILED } else { DONE })
}
