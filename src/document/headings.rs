//! The words by which sections and columns are found.

use serde::{Deserialize, Serialize};

use super::words::{fold, without_remarks};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    De,
}

macro_rules! headings {
    ($($variant:ident $field:ident $english:tt $german:tt)*) => {
        /// A heading, label or column name that the config can rename.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Heading { $($variant),* }

        /// A project's own words. The English and German ones are recognised beside them.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Headings { $(pub $field: Option<String>),* }

        impl Heading {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its key under `headings:` in the config.
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => stringify!($field)),* }
            }

            /// The word to write, then other spellings, folded.
            fn spellings(self, language: Language) -> &'static [&'static str] {
                match (self, language) {
                    $((Self::$variant, Language::En) => &$english,
                      (Self::$variant, Language::De) => &$german),*
                }
            }
        }

        impl Headings {
            fn own(&self, heading: Heading) -> Option<&str> {
                match heading { $(Heading::$variant => self.$field.as_deref()),* }
            }

            pub(crate) fn own_mut(&mut self, heading: Heading) -> &mut Option<String> {
                match heading { $(Heading::$variant => &mut self.$field),* }
            }
        }
    };
}

headings! {
    Date date ["Date"] ["Datum"]
    Status status ["Status"] ["Status"]
    Scope scope ["Scope"] ["Umfang"]
    Decisions decisions ["Decisions"] ["Entscheidungen"]
    Implementation implementation ["Implementation"] ["Umsetzung", "implementierung"]
    ModelRecommendations model_recommendations
        ["Model recommendations per phase", "model recommendations", "model recommendation per phase"]
        ["Modell-Empfehlung pro Phase", "modell empfehlung pro phase", "modell empfehlungen pro phase",
         "modellempfehlung pro phase", "modellempfehlungen pro phase"]
    Dependencies dependencies
        ["Dependencies and parallelization", "dependencies and parallelisation", "dependencies parallelization"]
        ["Abhängigkeiten und Parallelisierung", "abhaengigkeiten und parallelisierung", "abhaengigkeiten parallelisierung"]
    Phase phase ["Phase", "phases"] ["Phase", "phases", "phasen"]
    DependsOn depends_on
        ["Depends on", "depends", "dependencies", "dependency", "needs", "requires", "after", "starts after"]
        ["Hängt ab von", "haengt ab von", "abhaengig von", "abhaengigkeiten", "abhaengigkeit", "startet nach"]
    Writes writes
        ["Writes", "writes to", "written paths", "paths", "files"]
        ["Schreibt", "schreibt in", "schreibt nach", "pfade", "dateien"]
    SerialMarker serial_marker
        ["Serial marker", "serial markers", "serial", "marker", "markers"]
        ["Serieller Marker", "serielle marker", "seriell marker", "serien marker", "seriell", "marker"]
    Documentation documentation ["Documentation"] ["Dokumentation"]
    Lanes lanes ["Lanes"] ["Lanes", "spuren"]
}

/// A heading or column name without marks, remarks and a leading number, ready to compare.
pub(super) struct Name(String);

impl Name {
    pub fn new(text: &str) -> Self {
        let folded = fold(&without_remarks(text));
        Self(folded.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn is_in(&self, heading: Heading, language: Language) -> bool {
        heading.spellings(language).iter().any(|word| word.eq_ignore_ascii_case(&self.0))
    }

    /// The language, if this is a known word of only one.
    pub fn language(&self) -> Option<Language> {
        let known = |language| Heading::ALL.iter().any(|&heading| self.is_in(heading, language));
        match (known(Language::En), known(Language::De)) {
            (true, false) => Some(Language::En),
            (false, true) => Some(Language::De),
            _ => None,
        }
    }
}

impl Headings {
    /// The word to write in a template or a generated table.
    pub fn word(&self, heading: Heading, language: Language) -> &str {
        self.own(heading).unwrap_or(heading.spellings(language)[0])
    }

    pub(super) fn is(&self, heading: Heading, name: &Name) -> bool {
        name.is_in(heading, Language::En)
            || name.is_in(heading, Language::De)
            || self.own(heading).is_some_and(|own| !name.0.is_empty() && Name::new(own).0 == name.0)
    }
}
