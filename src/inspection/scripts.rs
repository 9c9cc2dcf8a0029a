//! Which changed files decide what the user's commands run.
//!
//! The commands are followed through the files as they were. To lead them elsewhere, a change has to
//! touch one of those.

mod configs;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use self::shell::{Step, join, name, parent, value};

const MAX_DEPTH: usize = 6;

/// They run the command that follows their own options.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "!", "{", "if", "then", "elif", "else", "do", "while", "until", "exec", "command", "time", "env",
    "nice", "nohup", "timeout", "xvfb-run", "cross-env", "dotenv", "npx", "pnpx", "bunx", "uvx",
    "corepack", "c8", "nyc",
];
/// They do so after `run` or `exec`.
const RUNNERS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "bundle", "mise"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "source", "."];
const INTERPRETERS: &[&str] =
    &["python", "coverage", "node", "tsx", "ts-node", "deno", "ruby", "perl", "php"];
/// Options whose value would be taken for the command or the script.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-C", "--prefix", "--dir", "--cwd", "--directory", "--filter", "-F", "--workspace", "--with",
    "--extra", "--group", "--python", "--project", "--package", "--file", "--justfile", "-f",
];

/// Those of `changed` that decide what `commands` run. Files are read only where that may matter.
pub fn changed(
    commands: &[String],
    changed: &[&str],
    before: &dyn Fn(&str) -> Option<String>,
    after: &dyn Fn(&str) -> Option<String>,
) -> Vec<String> {
    let mut walk = Walk {
        changed,
        read: [before, after],
        follows: changed.iter().any(|path| may_be_called(path)),
        texts: HashMap::new(),
        seen: HashSet::new(),
        found: HashSet::new(),
    };
    for command in commands {
        walk.shell(command, Place { folder: "", script: "", depth: 0 });
    }
    changed.iter().filter(|path| walk.found.contains(**path)).map(|path| path.to_string()).collect()
}

/// Whether it is worth reading scripts to see if they reach this path. Ordinary source is not.
fn may_be_called(path: &str) -> bool {
    let name = name(path);
    let is_in = |folders: &[&str]| parent(path).split('/').any(|folder| folders.contains(&folder));
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        _ if configs::is_known(name) => true,
        None | Some("sh" | "bash" | "zsh" | "mk" | "just") => true,
        Some("js" | "mjs" | "cjs" | "ts" | "mts" | "py" | "rb" | "pl" | "php") => {
            let is_test = [".test.", ".spec.", "test_", "_test.", "_spec."];
            is_in(&["scripts", "script", "bin", "tools", "ci"])
                || !is_in(&["src", "lib", "app"]) && !is_test.iter().any(|it| name.contains(it))
        }
        _ => name == "package.json" || name.contains("config"),
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    folder: &'a str,
    /// The folder of the script that is being read.
    script: &'a str,
    depth: usize,
}

impl<'a> Place<'a> {
    fn within(self, folder: &'a str) -> Self {
        Self { folder, depth: self.depth + 1, ..self }
    }
}

type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Walk<'a> {
    changed: &'a [&'a str],
    read: [Read<'a>; 2],
    follows: bool,
    texts: HashMap<(usize, String), Option<Rc<str>>>,
    /// Folders, each with a command that was followed there.
    seen: HashSet<(String, Vec<String>)>,
    found: HashSet<String>,
}

impl Walk<'_> {
    fn text(&mut self, side: usize, path: &str) -> Option<Rc<str>> {
        let read = self.read[side];
        self.texts.entry((side, path.into())).or_insert_with(|| read(path).map(Rc::from)).clone()
    }

    fn before(&mut self, path: &str) -> Option<Rc<str>> {
        self.text(0, path)
    }

    fn after(&mut self, path: &str) -> Option<Rc<str>> {
        self.text(1, path)
    }

    fn shell(&mut self, text: &str, place: Place) {
        if place.depth > MAX_DEPTH {
            return;
        }
        let (mut folder, mut outer) = (place.folder.to_string(), Vec::new());
        for step in shell::steps(text, place.script) {
            match step {
                Step::Enter => outer.push(folder.clone()),
                Step::Leave => folder = outer.pop().unwrap_or(folder),
                Step::Run(words) => match words.as_slice() {
                    [cd, .., to] if cd == "cd" && to != "-" => folder = join(&folder, to),
                    [cd, .., to] if cd == "pushd" => {
                        outer.push(folder.clone());
                        folder = join(&folder, to);
                    }
                    [popd] if popd == "popd" => folder = outer.pop().unwrap_or(folder),
                    [cd, ..] if cd == "cd" => folder = place.folder.into(),
                    words => self.command(words, Place { folder: &folder, ..place }),
                },
            }
        }
    }

    fn command(&mut self, words: &[String], place: Place) {
        let start = words.iter().take_while(|word| word.contains('=')).count();
        let Some((first, arguments)) = words[start..].split_first() else { return };
        if place.depth > 2 * MAX_DEPTH || !self.seen.insert((place.folder.into(), words.to_vec())) {
            return;
        }
        let (rest, deeper) = (operands(arguments), place.within(place.folder));
        let program = name(first);
        let program = if program.starts_with("python") { "python" } else { program };
        if first.contains('/') {
            self.script(first, false, place);
        }
        self.configs(program, arguments, place.folder);
        match (program, rest) {
            _ if WRAPPERS.contains(&program) => self.command(rest, deeper),
            (_, [verb, rest @ ..])
                if RUNNERS.contains(&program) && (verb == "run" || verb == "exec") =>
            {
                let folder = join(place.folder, value(arguments, &["--directory"]).unwrap_or(""));
                self.command(operands(rest), place.within(&folder));
                // `uv run check.py`
                operands(rest).iter().take(1).for_each(|path| self.script(path, false, place));
            }
            _ if SHELLS.contains(&program) => {
                // The `pipefail` of `-o pipefail` is no script.
                let path = arguments.iter().find(|it| !it.starts_with('-') && *it != "pipefail");
                let mut options = arguments.iter().take_while(|it| Some(*it) != path);
                match path {
                    Some(text) if options.any(|it| !it.starts_with("--") && it.contains('c')) => {
                        self.shell(text, deeper);
                    }
                    Some(path) => self.script(path, true, place),
                    None => {}
                }
            }
            _ if INTERPRETERS.contains(&program) => self.interpreter(arguments, deeper),
            ("npm" | "pnpm" | "yarn" | "bun", _) => self.package_manager(program, arguments, place),
            ("run-s" | "run-p" | "npm-run-all", _) => {
                rest.iter().for_each(|script| _ = self.package_script(script, place));
            }
            ("concurrently", _) => {
                rest.iter().for_each(|it| self.shell(&it.replace("npm:", "npm run "), deeper))
            }
            ("make" | "gmake" | "just", _) => self.recipes(program, arguments, place),
            _ => {}
        }
    }

    fn interpreter(&mut self, arguments: &[String], place: Place) {
        let mut words = arguments.iter().enumerate();
        while let Some((index, word)) = words.next() {
            match word.as_str() {
                "-m" => return self.command(&arguments[index + 1..], place),
                // Code, or tests that are only arguments.
                "-c" | "-e" | "--test" | "test" => return,
                "-r" | "--require" | "--import" | "--loader" => {
                    words.next().into_iter().for_each(|(_, path)| self.script(path, false, place));
                }
                "-W" | "-X" | "-I" => _ = words.next(),
                word if word == "run" || word.starts_with('-') => {}
                path => return self.script(path, false, place),
            }
        }
    }

    fn script(&mut self, word: &str, is_shell: bool, place: Place) {
        let mut paths = vec![join(place.folder, word)];
        // A variable in front mostly stands for the root or for the script's own folder.
        if let Some((_, rest)) = word.strip_prefix('$').and_then(|word| word.split_once('/')) {
            paths.push(join(place.script, rest));
        }
        for path in paths {
            let is_installed =
                ["/", "node_modules/", ".venv/", "venv/"].iter().any(|it| path.starts_with(it));
            if self.changed.contains(&path.as_str()) && self.before(&path).is_some() {
                self.found.insert(path.clone());
            }
            let may_be_shell = is_shell || path.ends_with("sh") || !name(&path).contains('.');
            if self.follows
                && may_be_shell
                && !is_installed
                && let Some(text) = self.before(&path)
                && text
                    .lines()
                    .next()
                    .is_some_and(|line| !line.starts_with("#!") || line.contains("sh"))
            {
                self.shell(&text, Place { script: parent(&path), ..place.within(place.folder) });
            }
        }
    }

    fn configs(&mut self, program: &str, arguments: &[String], folder: &str) {
        let given = configs::given(program, arguments).map(|path| join(folder, path));
        for &path in self.changed {
            let is_given = given.as_deref() == Some(path);
            let Some(part) = configs::part(program, folder, path, is_given) else { continue };
            let mut steering = |side| part.of(&self.text(side, path).unwrap_or_default());
            if matches!(part, configs::Part::Whole) || steering(0) != steering(1) {
                self.found.insert(path.into());
            }
        }
    }

    fn package_manager(&mut self, program: &str, arguments: &[String], place: Place) {
        let own = arguments.split(|word| word == "--").next().unwrap_or_default();
        let folder =
            join(place.folder, value(own, &["--prefix", "-C", "--dir", "--cwd"]).unwrap_or(""));
        let place = Place { folder: &folder, ..place };
        let (verb, rest) = match operands(arguments) {
            [verb, _, script, rest @ ..] if verb == "workspace" => {
                (script.as_str(), operands(rest))
            }
            [verb, rest @ ..] => (verb.as_str(), operands(rest)),
            [] => ("install", &[][..]),
        };
        let scripts = match (verb, rest) {
            ("exec" | "x" | "dlx", _) => return self.command(rest, place.within(&folder)),
            ("test", _) if program == "bun" => return,
            ("install" | "i" | "ci", _) => vec!["preinstall", "install", "postinstall", "prepare"],
            ("run" | "run-script", [script, ..]) => vec![script.as_str()],
            ("t", _) => vec!["test"],
            _ => vec![verb],
        };
        // Which packages a filter means is not worked out: every changed one counts.
        let spreads =
            ["-r", "--recursive", "--filter", "-F", "-w", "-ws", "--workspace", "workspace"];
        let spreads = own.iter().any(|word| spreads.iter().any(|it| word.starts_with(it)));
        let packages = self.changed.iter().filter(|path| spreads && name(path) == "package.json");
        for script in scripts {
            for package in packages.clone() {
                self.package_script(script, Place { folder: parent(package), ..place });
            }
            // All but npm run a program or a file of that name where there is no script.
            if !self.package_script(script, place) && program != "npm" {
                let start = arguments.iter().position(|word| word == script);
                self.command(&arguments[start.unwrap_or(arguments.len())..], place.within(&folder));
            }
        }
    }

    /// Whether the package has such a script. A `*` at the end of `pattern` stands for several.
    fn package_script(&mut self, pattern: &str, place: Place) -> bool {
        if !self.follows {
            return false;
        }
        let path = join(place.folder, "package.json");
        let scripts = |text: Option<Rc<str>>| {
            let package = text.and_then(|text| serde_json::from_str::<Value>(&text).ok());
            package.and_then(|it| it.get("scripts")?.as_object().cloned()).unwrap_or_default()
        };
        let old = scripts(self.before(&path));
        let new = self.changed.contains(&path.as_str()).then(|| scripts(self.after(&path)));
        let reached: Vec<_> = old.keys().filter(|name| configs::matches(pattern, name)).collect();
        for name in
            reached.iter().flat_map(|name| ["pre", "", "post"].map(|at| format!("{at}{name}")))
        {
            if new.as_ref().is_some_and(|new| new.get(&name) != old.get(&name)) {
                self.found.insert(path.clone());
            }
            if let Some(text) = old.get(&name).and_then(Value::as_str) {
                self.shell(text, place.within(place.folder));
            }
        }
        !reached.is_empty()
    }

    fn recipes(&mut self, program: &str, arguments: &[String], place: Place) {
        let folder = join(place.folder, value(arguments, &["-C", "--directory"]).unwrap_or(""));
        let names = match value(arguments, &["-f", "--file", "--justfile"]) {
            Some(name) => vec![name],
            None if program == "just" => vec!["justfile", "Justfile", ".justfile"],
            None => vec!["GNUmakefile", "makefile", "Makefile"],
        };
        let paths: Vec<_> = names.iter().map(|name| join(&folder, name)).collect();
        let touched: Vec<_> =
            paths.iter().filter(|path| self.changed.contains(&path.as_str())).collect();
        if !self.follows && touched.is_empty() {
            return;
        }
        let Some(text) = paths.iter().rev().find_map(|path| self.before(path)) else { return };
        // A new file under one of the other names may take its place.
        self.found.extend(touched.into_iter().cloned());
        let mut text = text.to_string();
        for path in shell::includes(&text).iter().map(|path| join(&folder, path)) {
            let Some(more) = self.before(&path) else { continue };
            text = format!("{text}\n{more}");
            self.found.insert(path);
        }
        for line in shell::recipe_lines(&text, arguments) {
            self.shell(&line, place.within(&folder));
        }
    }
}

/// From the first word on that is no option, no option's value and no number, as `timeout` takes.
fn operands(mut words: &[String]) -> &[String] {
    while let [word, rest @ ..] = words
        && word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    {
        words =
            if WITH_VALUE.contains(&word.as_str()) { rest.get(1..).unwrap_or(rest) } else { rest };
    }
    words
}
