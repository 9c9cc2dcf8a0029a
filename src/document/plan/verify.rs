//! A line such as ``**Verify:** `make test` ``.

use crate::document::words::{after, fold, without_remarks};

const LABELS: [&str; 2] = ["verify", "prüfen"];
/// What may stand around the commands without changing what they mean.
const FILLERS: [&str; 9] =
    ["and", "then", "run", "must", "pass", "passes", "succeeds", "und", "dann"];

/// `None` if the line is no such line. Code in a sentence may be a file or a name, so that is an error.
pub fn commands(line: &str) -> Option<Result<Vec<String>, &'static str>> {
    let is_mark = |c: char| matches!(c, '*' | '_') || c.is_whitespace();
    let start = line.trim_start_matches(|c| is_mark(c) || matches!(c, '-' | '+' | '>'));
    let labelled = LABELS.iter().find_map(|label| after(start, label))?;
    let mut rest = labelled.trim_start_matches(is_mark).strip_prefix(':')?;
    let (mut commands, mut prose) = (Vec::new(), String::new());
    while let Some(at) = rest.find('`') {
        let code = rest[at..].trim_start_matches('`');
        let fence = &rest[at..rest.len() - code.len()];
        let Some((command, tail)) = code.split_once(fence) else { break };
        prose.extend([&rest[..at], " "]);
        if prose.matches('(').count() <= prose.matches(')').count() {
            commands.push(command.trim().to_string());
        }
        rest = tail;
    }
    let prose = fold(&without_remarks(&(prose + rest)));
    let mut words = prose.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Some(match !commands.is_empty() && words.all(|word| FILLERS.contains(&word)) {
        true => Ok(commands),
        false => Err(
            "nothing is run for this line; write only commands, each in backticks, as in **Verify:** `make test`",
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn only_commands_are_run() {
        for (line, expected) in [
            ("**Verify:** `make test`", &["make test"][..]),
            ("- __verify__: `a *.rs`, then `b`.", &["a *.rs", "b"]),
            ("Verify: ``test `id -u` = 0`` passes (see `ci.md`)", &["test `id -u` = 0"]),
            ("**Prüfen:** `a` und `b`", &["a", "b"]),
        ] {
            assert_eq!(commands(line).unwrap().unwrap(), expected, "{line}");
        }
        for line in ["**Verify:** `src/a.ts` exports `b`", "**Verify:** it loads", "Verify: `a"] {
            assert!(commands(line).unwrap().is_err(), "{line}");
        }
        assert_eq!(commands("Verify that `a` works: it must"), None);
    }
}
