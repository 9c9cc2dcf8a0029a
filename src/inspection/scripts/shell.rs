//! As much of the shell, of make and of paths as it takes to see what a text runs.

pub enum Step {
    /// A subshell, whose `cd` ends with it.
    Enter,
    Leave,
    Run(Vec<String>),
}

/// The simple commands of a text that lies in the folder `script`.
pub fn steps(text: &str, script: &str) -> Vec<Step> {
    let mut text = text.replace("\\\n", " ").replace("$(git rev-parse --show-toplevel)", "$ROOT");
    for own in ["$0", "\"$0\"", "\"${0}\"", "\"${BASH_SOURCE[0]}\"", "\"$BASH_SOURCE\""] {
        text = text.replace(&format!("$(dirname {own})"), &format!("$ROOT/{script}"));
    }
    let (mut steps, mut command, mut quote) = (Vec::new(), String::new(), None);
    let mut chars = text.chars().chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => command.extend([c].into_iter().chain(chars.next())),
            (None, '#') if command.is_empty() || command.ends_with([' ', '\t']) => {
                while chars.next_if(|&c| c != '\n').is_some() {}
            }
            (None, ';' | '&' | '|' | '\n' | '(' | ')' | '`') => {
                let words = shlex::split(&std::mem::take(&mut command)).unwrap_or_default();
                let tag = heredoc(&words);
                let is_redirection =
                    |word: &String| word.trim_start_matches(['1', '2']).starts_with(['<', '>']);
                steps.push(Step::Run(
                    words.into_iter().take_while(|word| !is_redirection(word)).collect(),
                ));
                match (c, tag) {
                    ('(', _) => steps.push(Step::Enter),
                    (')', _) => steps.push(Step::Leave),
                    (_, Some(tag)) => {
                        while chars.peek().is_some()
                            && chars.by_ref().take_while(|&c| c != '\n').collect::<String>().trim()
                                != tag
                        {}
                    }
                    _ => {}
                }
            }
            _ => {
                if quote == Some(c) {
                    quote = None;
                } else if quote.is_none() && matches!(c, '"' | '\'') {
                    quote = Some(c);
                }
                command.push(c);
            }
        }
    }
    steps
}

/// The word that ends a here-document, whose lines are no commands.
fn heredoc(words: &[String]) -> Option<String> {
    let at = words.iter().position(|word| word.starts_with("<<") && !word.starts_with("<<<"))?;
    let tag = words[at].trim_start_matches(['<', '-']);
    if tag.is_empty() { words.get(at + 1).cloned() } else { Some(tag.into()) }
}

/// The value of one of these options, as the next word or after `=`.
pub fn value<'a>(words: &'a [String], options: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(index, word)| match word.split_once('=') {
        Some((option, value)) => options.contains(&option).then_some(value),
        None => {
            words.get(index + 1).filter(|_| options.contains(&word.as_str())).map(String::as_str)
        }
    })
}

/// The files that a Makefile or justfile takes in.
pub fn includes(text: &str) -> Vec<String> {
    let paths = text.lines().filter_map(|line| {
        let (word, paths) = line.split_once(' ')?;
        ["include", "-include", "import", "import?"].contains(&word).then(|| shlex::split(paths))?
    });
    paths.flatten().take(20).collect()
}

/// The lines that make or just runs for these goals, or else for the first, and for what they need.
pub fn recipe_lines(text: &str, goals: &[String]) -> Vec<String> {
    let text = text.replace("\\\n", " ");
    let mut variables = vec![("MAKE", "make")];
    let mut rules: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with(['#', '.'])) {
        if line.starts_with([' ', '\t']) {
            rules.last_mut().into_iter().for_each(|rule| rule.2.push(line));
        } else if let Some((name, value)) = line.split_once('=')
            && let name = name.trim_end_matches([':', '?', ' ', '\t'])
            && !name.contains([' ', ':'])
        {
            variables.push((name, value.trim()));
        } else if let Some((targets, rest)) = line.split_once(':') {
            let (needs, recipe) = rest.split_once(';').unwrap_or((rest, ""));
            rules.push((targets.trim_start_matches('@'), needs, vec![recipe]));
        }
    }
    let makes = |targets: &str, goal: &str| targets.split_whitespace().any(|target| target == goal);
    let goals = goals.iter().map(String::as_str);
    let mut goals: Vec<_> =
        goals.filter(|goal| rules.iter().any(|rule| makes(rule.0, goal))).collect();
    if goals.is_empty() {
        goals.extend(rules.first().and_then(|rule| rule.0.split_whitespace().next()));
    }
    let mut lines = Vec::new();
    while let Some(goal) = goals.pop() {
        for (_, needs, recipe) in rules.extract_if(.., |rule| makes(rule.0, goal)) {
            goals.extend(needs.split_whitespace());
            lines.extend(recipe.iter().map(|line| expand(line, &variables)));
        }
    }
    lines
}

/// Variables are filled in once, not those within them.
fn expand(line: &str, variables: &[(&str, &str)]) -> String {
    let mut parts = line.trim_start_matches([' ', '\t', '@', '-', '+']).split('$');
    let mut line = parts.next().unwrap_or("").to_string();
    for part in parts {
        let known = part.strip_prefix(['(', '{']).and_then(|part| {
            let (name, rest) = part.split_once([')', '}'])?;
            Some([variables.iter().find(|it| it.0 == name).map_or("$UNKNOWN", |it| it.1), rest])
        });
        line.extend(known.unwrap_or(["$", part]));
    }
    line
}

/// `path` from the root. A variable in front is taken for the root.
pub fn join(folder: &str, path: &str) -> String {
    let (folder, path) = match path.as_bytes().first() {
        Some(b'/') => return path.into(),
        Some(b'$') => ("", path.split_once('/').map_or("", |(_, rest)| rest)),
        _ => (folder, path),
    };
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    let is_outside = folder.starts_with('/') || parts.first() == Some(&"..");
    format!("{}{}", if is_outside { "/" } else { "" }, parts.join("/"))
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}
