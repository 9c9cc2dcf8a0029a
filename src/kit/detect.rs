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
    let python = python(&read);
    found.setup.extend(python.setup);
    found.gate.extend(python.gate);

    let has_test = |text: String| text.lines().any(|line| line.starts_with("test:"));
    let runners = [("Makefile", "make test"), ("justfile", "just test")];
    if found.gate.is_empty() {
        let runner = runners.into_iter().find(|(file, _)| read(file).is_some_and(has_test));
        found.gate.extend(runner.map(|(_, command)| command.into()));
    }
    found
}

/// Each worktree gets an environment of its own. In one that is active, an editable install would make
/// the gate test the user's checkout.
fn python(read: &impl Fn(&str) -> Option<String>) -> Commands {
    const REQUIREMENTS: [&str; 3] =
        ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
    const SETTINGS: [&str; 4] = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"];
    let names_pytest = |file: &&str| read(file).is_some_and(|text| text.contains("pytest"));
    let has_pytest =
        read("pytest.ini").is_some() || SETTINGS.iter().chain(&REQUIREMENTS).any(names_pytest);
    let project: toml::Table =
        read("pyproject.toml").and_then(|text| text.parse().ok()).unwrap_or_default();
    // The name goes into a shell command.
    let with_pytest = |lists: Option<&toml::Value>| {
        let is_pytest =
            |item: &toml::Value| item.as_str().is_some_and(|it| it.starts_with("pytest"));
        let (name, _) = lists?.as_table()?.iter().find(|(name, list)| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
                && list.as_array().is_some_and(|list| list.iter().any(is_pytest))
        })?;
        Some(name.clone())
    };
    let extra = with_pytest(project.get("project").and_then(|it| it.get("optional-dependencies")));
    let group = with_pytest(project.get("dependency-groups"));
    let flag = |flag: &str, name: &Option<String>| {
        name.as_ref().map(|name| format!(" {flag} {name}")).unwrap_or_default()
    };

    let setup = if read("uv.lock").is_some() {
        vec![format!("uv sync --frozen{}{}", flag("--extra", &extra), flag("--group", &group))]
    } else if read("poetry.lock").is_some() {
        let own = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true";
        vec![format!("{own} poetry install{}", flag("--extras", &extra))]
    } else if has_pytest {
        let mut install = String::from(".venv/bin/python -m pip install pytest");
        for file in REQUIREMENTS.iter().filter(|file| read(file).is_some()) {
            install += &format!(" -r {file}");
        }
        if ["project", "build-system"].iter().any(|key| project.contains_key(*key))
            || read("setup.py").is_some()
        {
            install += &extra.map_or(" -e .".into(), |extra| format!(" -e '.[{extra}]'"));
        }
        // Before Python 3.13, an environment does not ignore itself.
        vec!["python3 -m venv .venv && echo '*' >.venv/.gitignore".into(), install]
    } else {
        Vec::new()
    };
    Commands {
        setup,
        gate: Vec::from_iter(has_pytest.then(|| ".venv/bin/python -m pytest".into())),
    }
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
        let extras = ("pyproject.toml", "[project.optional-dependencies]\nqa = [\"pytest>=8\"]");
        let cases: [(&[(&str, &str)], &str); 11] = [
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
                "uv sync --frozen | .venv/bin/python -m pytest",
            ),
            (
                &[("uv.lock", ""), extras],
                "uv sync --frozen --extra qa | .venv/bin/python -m pytest",
            ),
            (
                &[("poetry.lock", ""), ("pytest.ini", "")],
                "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install \
                 | .venv/bin/python -m pytest",
            ),
            (
                &[extras],
                "python3 -m venv .venv && echo '*' >.venv/.gitignore, \
                 .venv/bin/python -m pip install pytest -e '.[qa]' | .venv/bin/python -m pytest",
            ),
            (
                &[("requirements.txt", "flask\npytest")],
                "python3 -m venv .venv && echo '*' >.venv/.gitignore, \
                 .venv/bin/python -m pip install pytest -r requirements.txt | .venv/bin/python -m pytest",
            ),
        ];
        for (files, expected) in cases {
            let found =
                commands(|name| files.iter().find(|file| file.0 == name).map(|file| file.1.into()));
            assert_eq!(format!("{} | {}", found.setup.join(", "), found.gate.join(", ")), expected);
        }
    }
}
