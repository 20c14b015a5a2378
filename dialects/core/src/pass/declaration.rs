//! Declaring passes and their options.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{Body, Module, Result};

/// What a pass runs on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Run {
    Functions(fn(&mut Body, &Options) -> Result<()>),
    Module(fn(&mut Module, &Options) -> Result<()>),
}

/// A named transformation. It takes verified IR and leaves verified IR.
#[derive(Debug)]
pub struct Pass {
    name: &'static str,
    summary: &'static str,
    options: &'static [PassOption],
    pub(super) run: Run,
}

impl Pass {
    /// A pass that runs on each function that has a body, and sees no other.
    pub const fn on_functions(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Body, &Options) -> Result<()>,
    ) -> Self {
        Self { name, summary, options: &[], run: Run::Functions(run) }
    }

    /// A pass that runs on the whole module.
    pub const fn on_module(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Module, &Options) -> Result<()>,
    ) -> Self {
        Self { name, summary, options: &[], run: Run::Module(run) }
    }

    /// Declares its options.
    #[must_use]
    pub const fn with_options(self, options: &'static [PassOption]) -> Self {
        Self { options, ..self }
    }

    /// Its name, in pipelines and as a flag.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// Its options.
    pub fn options(&self) -> &'static [PassOption] {
        self.options
    }

    /// Whether it runs on each function, and not on the whole module.
    pub fn runs_on_functions(&self) -> bool {
        matches!(self.run, Run::Functions(_))
    }
}

/// An option of a pass: a flag, a bounded integer or a text.
#[derive(Debug)]
pub struct PassOption {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    kind: Kind,
}

/// The type of an option, with its default.
#[derive(Debug)]
enum Kind {
    Flag(bool),
    Int(i64, RangeInclusive<i64>),
    Text(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum OptionValue {
    Flag(bool),
    Int(i64),
    Text(String),
}

impl PassOption {
    /// An option that is `true` or `false`.
    pub const fn flag(name: &'static str, default: bool, help: &'static str) -> Self {
        Self { name, help, kind: Kind::Flag(default) }
    }

    /// An option that is an integer in a range.
    pub const fn int(name: &'static str, default: i64, range: RangeInclusive<i64>, help: &'static str) -> Self {
        Self { name, help, kind: Kind::Int(default, range) }
    }

    /// An option that is any text.
    pub const fn text(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, help, kind: Kind::Text(default) }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn help(&self) -> &'static str {
        self.help
    }

    /// The value that it has unless one is given, as text.
    pub fn default_value(&self) -> String {
        self.default().to_string()
    }

    /// The values that it may have, in words.
    pub fn allowed_values(&self) -> String {
        match &self.kind {
            Kind::Flag(_) => "`true` or `false`".to_owned(),
            Kind::Int(_, range) => format!("an integer from {} to {}", range.start(), range.end()),
            Kind::Text(_) => "a text, in quotes or braces if it has spaces".to_owned(),
        }
    }

    pub(super) fn default(&self) -> OptionValue {
        match self.kind {
            Kind::Flag(flag) => OptionValue::Flag(flag),
            Kind::Int(number, _) => OptionValue::Int(number),
            Kind::Text(text) => OptionValue::Text(text.to_owned()),
        }
    }

    /// The value for a text, or for the option's name alone.
    pub(super) fn parse(&self, text: Option<&str>) -> Option<OptionValue> {
        match (&self.kind, text) {
            (Kind::Flag(_), None | Some("true" | "1")) => Some(OptionValue::Flag(true)),
            (Kind::Flag(_), Some("false" | "0")) => Some(OptionValue::Flag(false)),
            (Kind::Int(_, range), Some(text)) => text.parse().ok().filter(|n| range.contains(n)).map(OptionValue::Int),
            (Kind::Text(_), Some(text)) => Some(OptionValue::Text(text.to_owned())),
            _ => None,
        }
    }
}

/// As it stands in a pipeline.
impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Text(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        }
    }
}

/// The values of a pass's options in one place in a pipeline.
///
/// Asking for an option that the pass does not declare with that type panics.
#[derive(Clone, Debug)]
pub struct Options {
    pub(super) declared: &'static [PassOption],
    pub(super) values: Vec<OptionValue>,
}

impl Options {
    /// The value of an integer option.
    pub fn int(&self, name: &str) -> i64 {
        let Some(&OptionValue::Int(number)) = self.get(name) else { panic!("the pass declares no integer `{name}`") };
        number
    }

    /// The value of a flag.
    pub fn flag(&self, name: &str) -> bool {
        let Some(&OptionValue::Flag(flag)) = self.get(name) else { panic!("the pass declares no flag `{name}`") };
        flag
    }

    /// The value of a text option.
    pub fn text(&self, name: &str) -> &str {
        let Some(OptionValue::Text(text)) = self.get(name) else { panic!("the pass declares no text `{name}`") };
        text
    }

    fn get(&self, name: &str) -> Option<&OptionValue> {
        self.values.get(self.declared.iter().position(|option| option.name == name)?)
    }
}
