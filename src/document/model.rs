//! Model names, which end up as an argument of the agent.

use super::words::{after, ascii_dashes, bare, is_one_of, quoted, says_none};

/// Whether the name stands for whichever model of its family is the newest.
pub fn is_model_alias(model: &str) -> bool {
    let family = model.split('[').next().unwrap_or(model);
    is_one_of(family, &["opus", "sonnet", "haiku", "opusplan", "default", "best"])
}

pub(super) fn is_claude_model(text: &str) -> bool {
    is_model_alias(text) || after(text, "claude-").is_some()
}

/// The model that a cell or a config value names, if any.
pub fn read_model(typed: &str) -> Result<Option<String>, String> {
    let text = ascii_dashes(&bare(typed));
    if says_none(&text) {
        return Ok(None);
    }
    let safe = text.len() <= 256
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]".contains(c));
    if !safe {
        return Err(format!(
            "{} is not a model id; write one such as `claude-sonnet-5`",
            quoted(typed)
        ));
    }
    // Other providers' ids may depend on letter case.
    Ok(Some(if is_claude_model(&text) { text.to_ascii_lowercase() } else { text }))
}
