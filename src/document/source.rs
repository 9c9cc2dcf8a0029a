use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Problem;

/// The largest document that is read.
pub const MAX_BYTES: usize = 8 << 20;

/// A decoded document that can be written back in the encoding it came in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// Relative to the repository root, with `/`.
    pub file: String,
    pub text: String,
    byte_order_mark: Option<&'static Encoding>,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn new(file: &str, text: impl Into<String>) -> Self {
        let text: String = text.into();
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let line_starts =
            [0].into_iter().chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect();
        Self { file: file.into(), text, byte_order_mark: None, line_starts }
    }

    pub fn decode(file: &str, bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.len() > MAX_BYTES {
            return Err(Self::too_large(file));
        }
        let (text, _, lossy) = UTF_8.decode(bytes);
        let source = Self {
            byte_order_mark: Encoding::for_bom(bytes).map(|mark| mark.0),
            ..Self::new(file, text)
        };
        match source.text.find(|c| c == '\0' || (lossy && c == char::REPLACEMENT_CHARACTER)) {
            Some(at) => Err(source.error(
                at..at,
                "not-utf8",
                "this line is not UTF-8 text; save the file as UTF-8",
            )),
            None => Ok(source),
        }
    }

    pub fn too_large(file: &str) -> Problem {
        Problem::in_file(file, "too-large", "the file is larger than 8 MiB; split it")
    }

    /// `text` as bytes, in this document's encoding.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let marked = || format!("\u{feff}{text}");
        match self.byte_order_mark {
            None => text.into(),
            Some(mark) if mark == UTF_16LE => {
                marked().encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(mark) if mark == UTF_16BE => {
                marked().encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => marked().into(),
        }
    }

    /// Another text, under the same name and in the same encoding.
    pub fn with_text(&self, text: String) -> Self {
        Self { byte_order_mark: self.byte_order_mark, ..Self::new(&self.file, text) }
    }

    /// The file's bytes with one span replaced.
    pub fn splice(&self, span: Range<usize>, with: &str) -> Vec<u8> {
        self.encode(&[&self.text[..span.start], with, &self.text[span.end..]].concat())
    }

    /// The line, counted from one, that holds this byte.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// A line, counted from one, without its ending.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let start_of =
            |index: usize| self.line_starts.get(index).copied().unwrap_or(self.text.len());
        let start = start_of(line.saturating_sub(1));
        start..start + self.text[start..start_of(line)].trim_end_matches(['\r', '\n']).len()
    }

    pub fn error(
        &self,
        span: Range<usize>,
        code: &'static str,
        message: impl Into<String>,
    ) -> Problem {
        Problem {
            line: self.line_of(span.start),
            span,
            ..Problem::in_file(&self.file, code, message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_splice_keeps_the_encoding() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let source = Source::decode("b.md", &utf16("\u{feff}a–b")).unwrap();
        assert_eq!(source.splice(1..4, "41"), utf16("\u{feff}a41b"));
        let source = Source::decode("b.md", "\u{feff}a-b".as_bytes()).unwrap();
        assert_eq!(source.splice(1..2, "41"), "\u{feff}a41b".as_bytes());
    }

    #[test]
    fn another_encoding_is_refused_at_its_line() {
        let problem = Source::decode("p.md", b"one\r\ntwo\rAbh\xe4ngig").unwrap_err();
        assert_eq!((problem.code, problem.line), ("not-utf8", 3));
    }
}
