//! The files that steer well-known tools, and which part of each does.

use self::Part::{Blocks, Json, Lines, Maven, Sections, Toml, Whole};
use super::shell::{name, value};

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    /// INI sections whose name begins so.
    Sections(&'static str),
    /// What is under `tool.` and this name.
    Toml(&'static str),
    Json(&'static str),
    /// The lines that begin with one of these, spaces aside.
    Lines(&'static [&'static str]),
    /// The braces that open on a line that begins with one of these.
    Blocks(&'static [&'static str]),
    Maven,
}

const PYTEST: &[&str] = &["pytest", "py.test", "tox", "nox"];
#[rustfmt::skip]
const GRADLE: Part = Blocks(&[
    "test{", "test.", "tasks.test", "tasks.withType(Test", "tasks.withType<Test",
    "tasks.named<Test", "tasks.named('test'", "tasks.named(\"test\"",
]);

/// The programs, their files, and the part that counts.
#[rustfmt::skip]
const CONFIGS: &[(&[&str], &[&str], Part)] = &[
    (PYTEST, &["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py"], Whole),
    (PYTEST, &["pyproject.toml"], Toml("pytest")),
    (PYTEST, &["setup.cfg"], Sections("tool:pytest")),
    (&["pytest", "py.test"], &["tox.ini"], Sections("pytest")),
    (&["tox"], &["tox.ini", "tox.toml"], Whole),
    (&["tox"], &["pyproject.toml"], Toml("tox")),
    (&["nox"], &["noxfile.py"], Whole),
    (&["coverage", "pytest"], &[".coveragerc"], Whole),
    (&["coverage"], &["pyproject.toml"], Toml("coverage")),
    (&["ruff"], &["ruff.toml", ".ruff.toml"], Whole),
    (&["ruff"], &["pyproject.toml"], Toml("ruff")),
    (&["mypy"], &["mypy.ini", ".mypy.ini"], Whole),
    (&["mypy"], &["pyproject.toml"], Toml("mypy")),
    (&["mypy"], &["setup.cfg"], Sections("mypy")),
    (&["pyright"], &["pyrightconfig.json"], Whole),
    (&["pyright"], &["pyproject.toml"], Toml("pyright")),
    (&["flake8"], &[".flake8"], Whole),
    (&["flake8"], &["setup.cfg", "tox.ini"], Sections("flake8")),
    (&["pre-commit"], &[".pre-commit-config.yaml"], Whole),
    (&["jest"], &["jest.config.*"], Whole),
    (&["jest", "react-scripts"], &["package.json"], Json("jest")),
    (&["vitest"], &["vitest.config.*", "vitest.workspace.*"], Whole),
    (&["vitest"], &["vite.config.*"], Blocks(&["test:"])),
    (&["mocha"], &[".mocharc.*"], Whole),
    (&["mocha"], &["package.json"], Json("mocha")),
    (&["ava"], &["ava.config.*"], Whole),
    (&["ava"], &["package.json"], Json("ava")),
    (&["playwright"], &["playwright.config.*"], Whole),
    (&["cypress"], &["cypress.config.*"], Whole),
    (&["bun"], &["bunfig.toml"], Sections("test")),
    (&["npm", "pnpm"], &[".npmrc"], Lines(&["script-shell", "ignore-scripts", "node-options"])),
    (&["eslint"], &["eslint.config.*", ".eslintrc*", ".eslintignore"], Whole),
    (&["eslint"], &["package.json"], Json("eslintConfig")),
    (&["biome"], &["biome.json*"], Whole),
    (&["prettier"], &[".prettierrc*", "prettier.config.*", ".prettierignore"], Whole),
    (&["tsc", "vue-tsc"], &["tsconfig*"], Whole),
    (&["cargo"], &[".cargo/config.toml", ".cargo/config", ".config/nextest.toml", "clippy.toml", ".clippy.toml"], Whole),
    (&["cargo"], &["Cargo.toml"], Lines(&["test=false", "doctest=false", "autotests=", "default-members="])),
    (&["golangci-lint"], &[".golangci.*"], Whole),
    (&["rspec", "rake"], &[".rspec"], Whole),
    (&["rake"], &["Rakefile"], Whole),
    (&["rubocop"], &[".rubocop.yml", ".rubocop_todo.yml"], Whole),
    (&["mvn", "mvnw"], &[".mvn/maven.config"], Whole),
    (&["mvn", "mvnw"], &["pom.xml"], Maven),
    (&["gradle", "gradlew"], &["build.gradle*"], GRADLE),
];

/// With these, the packages below the folder take part too.
const NESTED: &[&str] = &["cargo", "mvn", "mvnw", "gradle", "gradlew"];

/// A `*` at the end of the pattern stands for anything.
pub fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

pub fn is_known(file: &str) -> bool {
    CONFIGS.iter().flat_map(|config| config.1).any(|pattern| matches(name(pattern), file))
}

/// The configuration that the command line names.
pub fn given<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    CONFIGS.iter().find(|config| config.0.contains(&program))?;
    let options = ["-c", "--config", "--config-file", "--project", "-p"];
    value(arguments, &options[..if program == "tsc" { 5 } else { 3 }])
}

/// The part of `path` that steers `program`, which is run in `folder`.
pub fn part(program: &str, folder: &str, path: &str, is_given: bool) -> Option<Part> {
    let folder = format!("{folder}/");
    let applies = |pattern: &&str| {
        let mut starts = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let (home, file) = path.split_at(starts.nth(pattern.matches('/').count()).unwrap_or(0));
        let is_below =
            NESTED.contains(&program) && home.starts_with(folder.trim_start_matches('/'));
        // Tools look upward for their configuration.
        matches(pattern, file) && (is_given || is_below || folder.starts_with(home))
    };
    let known =
        CONFIGS.iter().find(|config| config.0.contains(&program) && config.1.iter().any(applies));
    known.map(|config| config.2).or(is_given.then_some(Whole))
}

impl Part {
    /// The part, in a form that is fit only for comparing.
    pub fn of(self, text: &str) -> String {
        let lines = text.lines().map(|line| line.replace([' ', '\t'], ""));
        let lines = lines
            .filter(|it| !it.is_empty() && !it.starts_with(['#', ';']) && !it.starts_with("//"));
        let begins =
            |line: &str, starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        match self {
            Whole => text.into(),
            Toml(tool) => toml::from_str::<serde_json::Value>(text)
                .map_or_else(|_| text.into(), |all| all["tool"][tool].to_string()),
            Json(key) => {
                serde_json::from_str::<serde_json::Value>(text).unwrap_or_default()[key].to_string()
            }
            Lines(starts) => lines.filter(|line| begins(line, starts)).collect(),
            Sections(start) => {
                let mut is_inside = false;
                let inside = lines.filter(|line| {
                    is_inside =
                        line.strip_prefix('[').map_or(is_inside, |name| name.starts_with(start));
                    is_inside
                });
                inside.collect()
            }
            Blocks(starts) => {
                let mut depth = 0;
                let inside = lines.filter(|line| {
                    let is_inside = depth > 0 || begins(line, starts);
                    if is_inside {
                        depth = (depth + line.matches('{').count())
                            .saturating_sub(line.matches('}').count());
                    }
                    is_inside
                });
                inside.collect()
            }
            Maven => maven(&lines.collect::<String>()),
        }
    }
}

/// The settings of the test plugins, without their versions, and the properties that skip tests.
fn maven(text: &str) -> String {
    let plugins = text.split("<plugin>").skip(1).filter_map(|rest| rest.split("</plugin>").next());
    let plugins =
        plugins.filter(|it| it.contains("maven-surefire") || it.contains("maven-failsafe"));
    let settings = plugins.flat_map(|plugin| plugin.split("<configuration>").skip(1));
    let settings = settings.filter_map(|rest| rest.split("</configuration>").next());
    let starts = [
        "skipTests",
        "skipITs",
        "maven.test.",
        "test>",
        "groups>",
        "excludedGroups",
        "testSourceDir",
    ];
    settings
        .chain(text.split('<').filter(|tag| starts.iter().any(|it| tag.starts_with(it))))
        .collect()
}
