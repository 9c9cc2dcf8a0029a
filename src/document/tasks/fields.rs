//! Typed fields out of a block's YAML, where a bad field costs only itself.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::{Mapping, Value};

use super::markup::Block;
use crate::document::{Problem, Source, yaml};

/// Keys that have no meaning here, kept for whoever wrote them.
pub type Extras = BTreeMap<String, serde_json::Value>;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldIssue {
    /// Such as `findings[1].kind`.
    pub field: String,
    #[serde(flatten)]
    pub problem: Problem,
}

impl From<FieldIssue> for Problem {
    fn from(issue: FieldIssue) -> Self {
        issue.problem
    }
}

/// What a field takes: in words, and as a conversion.
pub struct Shape<T>(pub &'static str, pub fn(&Value) -> Option<T>);

pub const TEXT: Shape<String> = Shape("text in quotes", text);

pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(Into::into)
}

/// A variant of an enum, by its name.
pub fn word<T: DeserializeOwned>(value: &Value) -> Option<T> {
    serde_yaml::from_value(value.as_str()?.into()).ok()
}

/// The block's YAML, or the reason why it is no mapping. An empty block gives `None`.
pub fn mapping(block: &Block) -> Result<Option<Mapping>, String> {
    let text = block.text() + "\n";
    match yaml::parse(&text) {
        Ok(Value::Mapping(mapping)) => Ok(Some(mapping)),
        Ok(Value::Null) => Ok(None),
        Ok(_) => Err("it is not a set of `key: value` lines".into()),
        Err(error) => Err(format!("{error}, counting from the fence")),
    }
}

/// Takes fields out of one mapping.
pub struct Fields<'a> {
    source: &'a Source,
    /// The block's opening fence, since YAML values carry no position.
    span: Range<usize>,
    prefix: String,
    mapping: Mapping,
    issues: &'a mut Vec<FieldIssue>,
}

impl<'a> Fields<'a> {
    pub fn new(
        source: &'a Source,
        block: &Block,
        mapping: Mapping,
        issues: &'a mut Vec<FieldIssue>,
    ) -> Self {
        Self { source, span: block.opening.span(), prefix: String::new(), mapping, issues }
    }

    fn report(&mut self, key: &str, code: &'static str, fault: &str, expected: &str) {
        let field = format!("{}{key}", self.prefix);
        let message = format!("`{field}` {fault}; write {expected}");
        let problem = self.source.error(self.span.clone(), code, message);
        self.issues.push(FieldIssue { field, problem });
    }

    fn convert<T>(&mut self, key: &str, value: &Value, shape: &Shape<T>) -> Option<T> {
        let converted = shape.1(value);
        if converted.is_none() {
            let fault = match value {
                Value::Null => "is empty (a # starts a comment)",
                _ => "has a value that cannot be used",
            };
            self.report(key, "unusable-field", fault, shape.0);
        }
        converted
    }

    /// Whether the key is there with a value other than null.
    pub fn has(&self, key: &str) -> bool {
        self.mapping.get(key).is_some_and(|value| !value.is_null())
    }

    /// A field that may be left out, but not left empty.
    pub fn if_given<T>(&mut self, key: &str, shape: Shape<T>) -> Option<T> {
        let value = self.mapping.swap_remove(key)?;
        self.convert(key, &value, &shape)
    }

    pub fn optional<T>(&mut self, key: &str, shape: Shape<T>) -> Option<T> {
        let value = self.mapping.swap_remove(key).filter(|value| !value.is_null())?;
        self.convert(key, &value, &shape)
    }

    pub fn required<T>(&mut self, key: &str, shape: Shape<T>) -> Option<T> {
        if !self.has(key) {
            self.report(key, "missing-field", "is missing", shape.0);
        }
        self.optional(key, shape)
    }

    /// Each value of a list, with its name.
    fn items(&mut self, key: &str) -> Vec<(String, Value)> {
        let list = self.optional(key, Shape("a list, or []", |value| value.as_sequence().cloned()));
        let named = |(index, value)| (format!("{key}[{index}]"), value);
        list.into_iter().flatten().enumerate().map(named).collect()
    }

    pub fn texts(&mut self, key: &str) -> Vec<String> {
        self.items(key).iter().filter_map(|(key, value)| self.convert(key, value, &TEXT)).collect()
    }

    /// A list of mappings. Other entries are dropped.
    pub fn entries<T>(&mut self, key: &str, read: fn(Fields) -> T) -> Vec<T> {
        let shape = Shape("`key: value` lines", |value| value.as_mapping().cloned());
        let items = self.items(key);
        let entry = |(key, value): (String, Value)| {
            Some(read(Fields {
                mapping: self.convert(&key, &value, &shape)?,
                source: self.source,
                span: self.span.clone(),
                prefix: format!("{}{key}.", self.prefix),
                issues: self.issues,
            }))
        };
        items.into_iter().filter_map(entry).collect()
    }

    /// What no call has taken. Whatever JSON cannot hold is kept as YAML text.
    pub fn extras(self) -> Extras {
        let as_yaml = |it: &Value| serde_yaml::to_string(it).unwrap_or_default().trim().to_owned();
        let entry = |(key, value)| {
            let json = serde_json::to_value(value).unwrap_or_else(|_| as_yaml(value).into());
            (text(key).unwrap_or_else(|| as_yaml(key)), json)
        };
        self.mapping.iter().map(entry).collect()
    }
}
