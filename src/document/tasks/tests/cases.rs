//! Every file in `fixtures/tasks` against the `.expected.json` beside it.

use serde_json::{Value, json};

use super::*;

/// `actual` without the fields that `expected` does not name. A declaration is compared whole.
fn narrow(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            let field = |(key, value): (&String, &Value)| match key.as_str() {
                "declaration" => Some((key.clone(), value.clone())),
                _ => Some((key.clone(), narrow(value, expected.get(key)?))),
            };
            Value::Object(actual.iter().filter_map(field).collect())
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            actual.iter().zip(expected).map(|(actual, expected)| narrow(actual, expected)).collect()
        }
        _ => actual.clone(),
    }
}

fn check_folder(folder: &str) -> usize {
    let files = std::fs::read_dir(fixture_path(folder)).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let cases: Vec<_> = names.filter_map(|it| it.strip_suffix(".md").map(String::from)).collect();
    for case in &cases {
        let source = fixture(&format!("{folder}/{case}.md"));
        let expected = fixture(&format!("{folder}/{case}.expected.json")).text;
        let expected: Value = serde_json::from_str(&expected).unwrap();
        let actual = match case.split('-').next().unwrap() {
            "plan" => json!(TaskPlan::read(&source).unwrap()),
            "report" => json!(Report::read(&source)),
            _ => json!(Prerequisites::read(&source)),
        };
        assert_eq!(narrow(&actual, &expected), expected, "{case}");
    }
    cases.len()
}

#[test]
fn files_are_read_as_rafa_reads_them() {
    assert_eq!(check_folder("tasks/rafa"), 65);
}

#[test]
fn files_that_rafa_misreads_are_read_as_meant() {
    assert_eq!(check_folder("tasks/rafa-better"), 24);
}
