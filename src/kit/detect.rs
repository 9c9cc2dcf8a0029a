//! A `setup` and a `gate` that suit a repository, from the files at its root.

use serde_json::Value;

#[derive(Debug, Default, PartialEq)]
pub struct Commands {
    pub setup: Vec<String>,
    pub gate: Vec<String>,
}

/// A file, a word that it must hold, and the commands that follow from it. An empty one is none.
const TOOLS: [(&str, &str, &str, &str); 9] = [
    ("Cargo.toml", "", "", "cargo test --workspace"),
    ("go.mod", "", "", "go test ./..."),
    ("Gemfile", "", "bundle install", ""),
    ("Gemfile", "rspec", "", "bundle exec rspec"),
    ("composer.lock", "", "composer install", ""),
    ("composer.json", "\"test\"", "", "composer test"),
    ("gradlew", "", "", "./gradlew test"),
    ("pom.xml", "", "", "mvn --batch-mode test"),
    ("mix.exs", "", "mix deps.get", "mix test"),
];

/// `read` gives a file's text, if there is such a file.
pub fn commands(read: impl Fn(&str) -> Option<String>) -> Commands {
    let holds = |file: &str, word: &str| read(file).is_some_and(|text| text.contains(word));
    let mut found = node(&read).unwrap_or_default();
    let mut add = |setup: &str, gate: &str| {
        found.setup.extend((!setup.is_empty()).then(|| setup.into()));
        found.gate.extend((!gate.is_empty()).then(|| gate.into()));
    };
    for (file, word, setup, gate) in TOOLS {
        if holds(file, word) {
            add(setup, gate);
        }
    }
    let pythons = [
        ("uv.lock", "uv sync --frozen", "uv run pytest"),
        ("poetry.lock", "poetry install", "poetry run pytest"),
    ];
    let (_, setup, gate) = pythons.into_iter().find(|(lock, ..)| holds(lock, "")).unwrap_or((
        "",
        "",
        "python3 -m pytest",
    ));
    let has_pytest = ["pyproject.toml", "pytest.ini", "requirements.txt", "requirements-dev.txt"];
    add(setup, if has_pytest.iter().any(|file| holds(file, "pytest")) { gate } else { "" });

    let has_test = |text: String| text.lines().any(|line| line.starts_with("test:"));
    let runners = [("Makefile", "make test"), ("justfile", "just test")];
    if found.gate.is_empty() {
        let runner = runners.into_iter().find(|(file, _)| read(file).is_some_and(has_test));
        found.gate.extend(runner.map(|(_, command)| command.into()));
    }
    found
}

fn node(read: &impl Fn(&str) -> Option<String>) -> Option<Commands> {
    const MANAGERS: [(&str, &str, &str); 6] = [
        ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
        (".yarnrc.yml", "yarn", "install --immutable"),
        ("yarn.lock", "yarn", "install --frozen-lockfile"),
        ("bun.lock", "bun", "install --frozen-lockfile"),
        ("bun.lockb", "bun", "install --frozen-lockfile"),
        ("package-lock.json", "npm", "ci"),
    ];
    let package: Value = serde_json::from_str(&read("package.json")?).ok()?;
    let locked = MANAGERS.into_iter().find(|(lock, ..)| read(lock).is_some());
    let has_packages =
        ["dependencies", "devDependencies"].iter().any(|key| package[key].is_object());
    // A new lock file would leave every worktree dirty.
    let (_, manager, install) = locked.unwrap_or(("", "npm", "install --no-package-lock"));
    // `npm init` writes a test script that always fails.
    let exists = |name: &&str| {
        package["scripts"][name]
            .as_str()
            .is_some_and(|script| !script.contains("no test specified"))
    };
    let scripts = ["typecheck", "lint", "test"].into_iter().filter(exists);
    Some(Commands {
        setup: Vec::from_iter(
            (locked.is_some() || has_packages).then(|| format!("{manager} {install}")),
        ),
        gate: scripts.map(|name| format!("{manager} run {name}")).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn commands_follow_from_the_files() {
        let package =
            ("package.json", r#"{"scripts": {"test": "jest", "lint": "x"}, "dependencies": {}}"#);
        let fresh =
            ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#);
        let make = ("Makefile", "all:\ntest: all\n");
        let cases: [(&[(&str, &str)], &str); 7] = [
            (&[], " | "),
            (&[package, ("package-lock.json", "")], "npm ci | npm run lint, npm run test"),
            (
                &[package, ("pnpm-lock.yaml", "")],
                "pnpm install --frozen-lockfile | pnpm run lint, pnpm run test",
            ),
            (&[package], "npm install --no-package-lock | npm run lint, npm run test"),
            (&[fresh, make], " | make test"),
            (&[("Cargo.toml", ""), make], " | cargo test --workspace"),
            (
                &[("uv.lock", ""), ("pyproject.toml", "dev = [\"pytest\"]")],
                "uv sync --frozen | uv run pytest",
            ),
        ];
        for (files, expected) in cases {
            let found =
                commands(|name| files.iter().find(|file| file.0 == name).map(|file| file.1.into()));
            assert_eq!(format!("{} | {}", found.setup.join(", "), found.gate.join(", ")), expected);
        }
    }
}
