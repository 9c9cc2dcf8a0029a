use super::release::{Manifest, with_entry};
use super::*;

/// The manifest and its lock file after a minor release.
fn raised(file: &str, manifest: &str, lock: &str) -> [String; 2] {
    let manifest = Manifest::read(Source::new(file, manifest)).unwrap().unwrap();
    let version = manifest.version.bumped(Level::Minor);
    let lock = Source::new(&manifest.lock_file().unwrap(), lock);
    [manifest.with(version), manifest.lock_with(&lock, version)].map(|it| it.try_into().unwrap())
}

/// In the texts, `@` is the version to be raised, and 1.2.3 is somebody else's.
fn assert_raised(file: &str, texts: [&str; 2]) {
    let [manifest, lock] = texts.map(|text| text.replace('@', "1.2.3"));
    assert_eq!(raised(file, &manifest, &lock), texts.map(|text| text.replace('@', "1.3.0")));
}

#[test]
fn only_the_projects_own_version_is_raised() {
    let manifest = "{\r\n\t\"config\": {\"version\": \"1.2.3\"},\r\n\t\"version\" : \"@\"\r\n}";
    let lock = r#"{"version": "@", "packages": {"": {"version": "@"}, "a": {"version": "1.2.3"}}}"#;
    assert_raised("package.json", [manifest, lock]);

    let package = |name, version, more| {
        format!("[[package]]\nname = '{name}'\nversion = \"{version}\"\n{more}\n")
    };
    let lock = |member| {
        [package("a", "@", ""), package("b", member, ""), package("c", "1.2.3", "source = 'x'")]
            .concat()
    };
    let manifest =
        "[dependencies.b]\nversion = \"1.2.3\"\n[package]\nname = 'a'\nversion = '@' # ours";
    assert_raised("Cargo.toml", [manifest, &lock("1.2.3")]);
    let manifest =
        "[package]\nname = 'a'\nversion.workspace = true\n[workspace.package]\nversion = '@'";
    assert_raised("Cargo.toml", [manifest, &lock("@")]);
}

#[test]
fn a_version_that_cannot_be_raised_is_an_error_and_a_missing_one_is_none() {
    let read = |text| Manifest::read(Source::new("package.json", text)).map(|it| it.is_some());
    assert_eq!(read("{\"private\": true}"), Ok(false));
    assert_eq!(read("{\n\"version\": \"1.0.0-rc.1\"}").unwrap_err().line, 2);
    assert!(read("{\"version\": ").is_err());
}

#[test]
fn an_entry_goes_above_the_newest_release() {
    let add = |text| String::from_utf8(with_entry(&Source::new("c", text), "## 2\n")).unwrap();
    assert_eq!(add("# Log\n"), "# Log\n\n## 2\n");
    assert_eq!(
        add("# Log\r\n## [Unreleased]\r\n### Added\r\n## 1\r\n"),
        "# Log\r\n## [Unreleased]\r\n### Added\r\n## 2\r\n\r\n## 1\r\n"
    );
}
