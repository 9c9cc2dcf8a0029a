//! The one way YAML is read.
//!
//! `serde_yaml` checks depth only after it has stored every event of the document, and it counts
//! aliases, not what they expand to. So its own parser first streams the text against limits.

use std::collections::HashMap;
use std::ffi::CStr;
use std::mem::MaybeUninit;

use libyaml_rs as libyaml;
use serde::de::{DeserializeOwned, Error};

const MAX_DEPTH: usize = 64;
/// Bytes that aliases and tags may add to a document.
const MAX_EXPANSION: usize = 1 << 20;
/// What a value costs beside its text.
const NODE_BYTES: usize = 16;
/// The parser compares each `%TAG` directive with all earlier ones before it yields an event.
const MAX_DIRECTIVES: usize = 64;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, serde_yaml::Error> {
    if text.matches("%TAG").nth(MAX_DIRECTIVES).is_some() {
        return Err(Error::custom(format!("more than {MAX_DIRECTIVES} %TAG directives")));
    }
    let mut limits = Limits::default();
    stream(text, |event, line| {
        limits.admit(event).map_err(|cause| Error::custom(format!("{cause} at line {line}")))
    })?;
    serde_yaml::from_str(text)
}

type Anchor = Vec<u8>;

enum Event {
    Open { anchor: Option<Anchor>, tag_bytes: usize, text_bytes: usize },
    Close,
    Alias(Anchor),
}

#[derive(Default)]
struct Limits {
    /// The size of the document so far, with its aliases expanded.
    size: usize,
    expansion: usize,
    /// Each unfinished value, with `size` at its start.
    open: Vec<(Option<Anchor>, usize)>,
    anchors: HashMap<Anchor, usize>,
}

impl Limits {
    fn admit(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Open { anchor, tag_bytes, text_bytes } => {
                // Until the value ends, an alias to it would expand for ever. A name used twice
                // is refused because `serde_yaml` may then resolve it to another anchor's value.
                if let Some(name) = &anchor
                    && self.anchors.insert(name.clone(), MAX_EXPANSION + 1).is_some()
                {
                    return Err("an anchor's name is used a second time".into());
                }
                self.open.push((anchor, self.size));
                self.size += NODE_BYTES + tag_bytes + text_bytes;
                self.expansion += tag_bytes;
            }
            Event::Close => {
                if let Some((Some(name), start)) = self.open.pop() {
                    self.anchors.insert(name, self.size - start);
                }
            }
            Event::Alias(name) => {
                let size = self.anchors.get(&name).copied().unwrap_or(0);
                self.size += size;
                self.expansion += size;
            }
        }
        if self.open.len() > MAX_DEPTH {
            return Err(format!("values nest more than {MAX_DEPTH} levels deep"));
        }
        if self.expansion > MAX_EXPANSION {
            return Err("aliases or tags expand to more than 1 MiB".into());
        }
        Ok(())
    }
}

/// Shows each event and its line to `visit`, until that fails or the text ends. A syntax error
/// also ends the stream: `serde_yaml` stops at the same place and words it.
fn stream(
    text: &str,
    mut visit: impl FnMut(Event, u64) -> Result<(), serde_yaml::Error>,
) -> Result<(), serde_yaml::Error> {
    let mut parser = MaybeUninit::<libyaml::yaml_parser_t>::uninit();
    let mut event = MaybeUninit::<libyaml::yaml_event_t>::uninit();
    let (parser, event) = (parser.as_mut_ptr(), event.as_mut_ptr());
    // SAFETY: the parser is initialised before use, never moves, and is deleted before `text`
    // goes. An event is read only after a successful parse and before it is deleted, through the
    // union field that its type names. Anchors and tags are null or end in a zero byte.
    unsafe {
        if libyaml::yaml_parser_initialize(parser).fail {
            return Err(Error::custom("out of memory"));
        }
        libyaml::yaml_parser_set_encoding(parser, libyaml::YAML_UTF8_ENCODING);
        libyaml::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        let bytes =
            |at: *mut u8| (!at.is_null()).then(|| CStr::from_ptr(at.cast()).to_bytes().to_vec());
        let open = |anchor, tag, text_bytes| Event::Open {
            anchor: bytes(anchor),
            tag_bytes: bytes(tag).map_or(0, |tag| tag.len()),
            text_bytes,
        };
        let (mut result, mut ended) = (Ok(()), false);
        while result.is_ok() && !ended && !libyaml::yaml_parser_parse(parser, event).fail {
            let (data, line) = (&(*event).data, (*event).start_mark.line + 1);
            let mut visit = |event| visit(event, line);
            ended = (*event).type_ == libyaml::YAML_STREAM_END_EVENT;
            result = match (*event).type_ {
                libyaml::YAML_SCALAR_EVENT => {
                    visit(open(data.scalar.anchor, data.scalar.tag, data.scalar.length as usize))
                        .and_then(|()| visit(Event::Close))
                }
                libyaml::YAML_SEQUENCE_START_EVENT => {
                    visit(open(data.sequence_start.anchor, data.sequence_start.tag, 0))
                }
                libyaml::YAML_MAPPING_START_EVENT => {
                    visit(open(data.mapping_start.anchor, data.mapping_start.tag, 0))
                }
                libyaml::YAML_SEQUENCE_END_EVENT | libyaml::YAML_MAPPING_END_EVENT => {
                    visit(Event::Close)
                }
                libyaml::YAML_ALIAS_EVENT => {
                    visit(Event::Alias(bytes(data.alias.anchor).unwrap_or_default()))
                }
                _ => Ok(()),
            };
            libyaml::yaml_event_delete(event);
        }
        libyaml::yaml_parser_delete(parser);
        result
    }
}

#[cfg(test)]
mod tests {
    use serde_yaml::Value;

    use super::*;
    use crate::document::MAX_BYTES;

    fn refusal(text: &str) -> String {
        parse::<Value>(text).unwrap_err().to_string()
    }

    #[test]
    fn ordinary_aliases_and_brackets_in_text_are_read() {
        let brackets = "[".repeat(500);
        let value: Value = parse(&format!("a: &x [1, 2]\nb: *x\nc: '{brackets}'")).unwrap();
        assert_eq!(value["b"][1], 2);
        assert_eq!(value["c"], brackets);
    }

    #[test]
    fn a_syntax_error_keeps_its_place() {
        assert_eq!(parse::<Value>("a: 1\nb: c: d").unwrap_err().location().unwrap().line(), 2);
    }

    #[test]
    fn deep_nesting_is_refused() {
        for unit in ["[", "{a: ", "- ", "? "] {
            let text = unit.repeat(MAX_BYTES / unit.len());
            assert_eq!(refusal(&text), "values nest more than 64 levels deep at line 1");
        }
    }

    #[test]
    fn every_kind_of_expansion_is_refused() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let laughs = format!("a0: &a0 ha\n{}", (1..30).map(level).collect::<String>());
        let (long, uses) = ("x".repeat(50_000), |unit: &str| unit.repeat(100_000));
        let wide = format!("a: &a {long}\nb: [{}]", uses("*a,"));
        let tags = format!("%TAG !t! {long}\n---\n[{}]", uses("!t!a 1,"));
        for text in [&laughs, &wide, &tags, "&a [*a]"] {
            assert!(refusal(text).starts_with("aliases or tags expand to more than 1 MiB"));
        }
        assert!(refusal("[&a 1, &a 2, *a, &b 3]").contains("second time"));
        assert!(refusal(&uses("%TAG !t! x\n")).contains("directives"));
    }
}
