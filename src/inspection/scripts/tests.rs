use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PACKAGE: &str = r#"{"dependencies": {}, "scripts": {"dev": "vite", "test": "npm run unit && node tools/e2e.js",
  "unit": "jest", "lint": "run-s lint:*", "lint:js": "eslint .", "postinstall": "sh setup.sh"}}"#;

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    ("package.json", PACKAGE),
    ("web/package.json", PACKAGE),
    ("tools/e2e.js", "run()"),
    ("setup.sh", "true"),
    ("ci/gate.sh", "#!/bin/sh\n# don't ./setup.sh\ncat <<EOF\nit's ./setup.sh\nEOF\n\"$(dirname \"$0\")/inner.sh\"\n"),
    ("ci/inner.sh", "ci/gate.sh\nif ! python3 -m pytest; then exit 1; fi"),
    ("Makefile", "include ci/more.mk\nPY := python3\nall: test\ntest:\n\t@$(PY) check.py\ndocs:\n\t./setup.sh\n"),
    ("ci/more.mk", ""),
    ("justfile", "test *args:\n    cargo test {{args}}\n"),
    ("check.py", "run()"),
    ("tests/test_x.py", "run()"),
    ("pyproject.toml", "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n"),
    ("setup.cfg", "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n"),
    ("pom.xml", "<plugin><artifactId>maven-surefire-plugin</artifactId><version>3</version></plugin>"),
    ("build.gradle", "dependencies {\n}\ntest {\n  useJUnit()\n}\n"),
    ("Cargo.toml", "[lib]\n[dependencies]\n"),
];

/// A command, a path, a text in it with what takes its place, and whether the path is reported.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str, bool)] = &[
    ("./setup.sh", "setup.sh", "", "x", true),
    ("A=1 timeout 60 bash -eo pipefail setup.sh >log 2>&1", "setup.sh", "", "x", true),
    ("cd ci && sh inner.sh", "ci/inner.sh", "", "x", true),
    ("(cd web; true) && sh -c 'uv run python check.py'", "check.py", "", "x", true),
    ("ci/gate.sh", "ci/inner.sh", "", "x", true),
    ("ci/gate.sh", "conftest.py", "", "x", true),
    ("ci/gate.sh", "setup.sh", "", "x", false),
    ("cat setup.sh; test ! -e setup.sh", "setup.sh", "", "x", false),
    ("sh new.sh", "new.sh", "", "x", false),
    ("python -m pytest tests/test_x.py", "tests/test_x.py", "", "x", false),
    ("npm test", "package.json", "\"jest\"", "\"true\"", true),
    ("npm test", "package.json", "\"dev\"", "\"preunit\"", true),
    ("npm test", "package.json", "\"dependencies\"", "\"jest\"", true),
    ("npm test", "package.json", "{}", "{\"a\": \"1\"}", false),
    ("npm test", "package.json", "vite", "next", false),
    ("npm run new", "package.json", "dev", "new", false),
    ("npm test", "tools/e2e.js", "", "x", true),
    ("npm test", "jest.config.js", "", "x", true),
    ("npm test", "eslint.config.js", "", "x", false),
    ("yarn lint", "eslint.config.js", "", "x", true),
    ("npm ci", "setup.sh", "", "x", true),
    ("npm --prefix web test", "web/package.json", "jest", "true", true),
    ("pnpm -r test", "web/package.json", "jest", "true", true),
    ("npm test", "web/package.json", "jest", "true", false),
    ("pnpm tsc", "tsconfig.json", "", "x", true),
    ("npx jest -c ci/own.json", "ci/own.json", "", "x", true),
    ("make", "Makefile", "", "x", true),
    ("make", "GNUmakefile", "", "x", true),
    ("make", "ci/more.mk", "", "x", true),
    ("make -j4", "check.py", "", "x", true),
    ("make test", "setup.sh", "", "x", false),
    ("make -C web", "Makefile", "", "x", false),
    ("just test", "justfile", "", "x", true),
    ("just test", ".cargo/config.toml", "", "x", true),
    ("cargo test", "Cargo.toml", "[lib]", "[lib]\ntest = false", true),
    ("cargo test", "Cargo.toml", "cies]", "cies]\ntest-case = '3'", false),
    (".venv/bin/pytest", "pyproject.toml", "-q", "-k none", true),
    ("pytest", "pyproject.toml", "'1'", "'2'", false),
    ("pytest", "web/conftest.py", "", "x", false),
    ("cd web && pytest", "setup.cfg", "-q", "-k none", true),
    ("pytest", "setup.cfg", "= a", "= b", false),
    ("pytest", "tox.ini", "", "[flake8]", false),
    ("bundle exec rspec", ".rspec", "", "x", true),
    ("mvn test", "pom.xml", "</version>", "</version><configuration><skip/></configuration>", true),
    ("mvn test", "pom.xml", "3", "4", false),
    ("./gradlew test", "build.gradle", "useJUnit()", "exclude '**'", true),
    ("./gradlew test", "build.gradle", "cies {", "cies {\n  testImplementation 'a'", false),
];

#[test]
fn only_what_decides_a_command_is_reported() {
    let before =
        |path: &str| FILES.iter().find(|file| file.0 == path).map(|file| file.1.to_string());
    let is_wrong = |&&(command, path, from, to, is_reported): &&(&str, &str, &str, &str, bool)| {
        let after = |path: &str| Some(before(path).unwrap_or_default().replacen(from, to, 1));
        changed(&[command.into()], &[path], &before, &after)
            != Vec::from_iter(is_reported.then_some(path))
    };
    let wrong: Vec<_> = CASES.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn ordinary_changes_cost_no_read() {
    let commands: Vec<_> = CASES.iter().map(|case| case.0.to_string()).collect();
    let read = |path: &str| panic!("{path} was read");
    for paths in
        [&[][..], &["src/cart.ts", "src/lib.rs", "README.md", "tests/test_x.py", "Cargo.lock"]]
    {
        assert_eq!(changed(&commands, paths, &read, &read), [""; 0]);
    }
}

fn scraps() -> impl Strategy<Value = String> {
    let texts: Vec<_> = CASES.iter().map(|it| it.0).chain(FILES.iter().map(|it| it.1)).collect();
    let scrap = prop::sample::select(texts).prop_map(String::from);
    let part = prop_oneof![scrap, "[\"'`/\\\\#$(){};&<=:é\n\t -]{0,4}|\\PC{0,4}"];
    prop::collection::vec(part, 0..6).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_followed_to_an_end(command in scraps(), old in scraps(), new in scraps()) {
        let paths: Vec<_> = FILES.iter().map(|file| file.0).collect();
        changed(&[command], &paths, &|_| Some(old.clone()), &|_| Some(new.clone()));
    }
}
