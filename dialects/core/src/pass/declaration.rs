//! Declaring passes and their options.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Stage, Target, target};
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
    pub(super) earliest: Option<&'static Stage>,
    pub(super) too_late: Option<&'static Stage>,
    pub(super) leaves: Option<&'static Stage>,
}

/// A pass is a static, so it equals only itself.
impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Pass {
    /// A pass that runs on each function that has a body, and sees no other.
    pub const fn on_functions(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Body, &Options) -> Result<()>,
    ) -> Self {
        Self::new(name, summary, Run::Functions(run))
    }

    /// A pass that runs on the whole module.
    pub const fn on_module(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Module, &Options) -> Result<()>,
    ) -> Self {
        Self::new(name, summary, Run::Module(run))
    }

    const fn new(name: &'static str, summary: &'static str, run: Run) -> Self {
        Self { name, summary, options: &[], run, earliest: None, too_late: None, leaves: None }
    }

    /// Declares the earliest stage that it takes. By default it takes any IR.
    #[must_use]
    pub const fn takes(self, stage: &'static Stage) -> Self {
        Self { earliest: Some(stage), ..self }
    }

    /// Declares the first stage that is too late for it.
    #[must_use]
    pub const fn before(self, stage: &'static Stage) -> Self {
        Self { too_late: Some(stage), ..self }
    }

    /// Declares the stage that it leads to. By default it keeps the stage that it is given.
    #[must_use]
    pub const fn leaves(self, stage: &'static Stage) -> Self {
        Self { leaves: Some(stage), ..self }
    }

    /// The earliest stage that it takes, unless it takes any IR.
    pub fn input_stage(&self) -> Option<&'static Stage> {
        self.earliest
    }

    /// The stage that it leads to, if it lowers.
    pub fn output_stage(&self) -> Option<&'static Stage> {
        self.leaves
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
    /// It stands in for the target's property of this name.
    Override(&'static str),
}

/// What an option is set to.
#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    /// The value of a [flag](PassOption::flag).
    Flag(bool),
    /// The value of an [integer](PassOption::int).
    Int(i64),
    /// The value of a [text](PassOption::text).
    Text(String),
}

impl From<bool> for OptionValue {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for OptionValue {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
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

    /// An option that changes one property of the [`Target`] for this pass alone. `property` is an option of
    /// [`SET_TARGET`](super::SET_TARGET).
    pub const fn overriding(name: &'static str, property: &'static str) -> Self {
        Self { name, help: "", kind: Kind::Override(property) }
    }

    pub(super) fn overridden_property(&self) -> Option<&'static str> {
        if let Kind::Override(property) = self.kind { Some(property) } else { None }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in one line.
    pub fn help(&self) -> &'static str {
        self.overridden_property().map_or(self.help, |property| target::property(property).help)
    }

    /// The value that it has unless one is given, as text.
    pub fn default_value(&self) -> String {
        match self.overridden_property() {
            Some(property) => format!("the target's {property}"),
            None => self.default().map(|value| value.to_string()).unwrap_or_default(),
        }
    }

    /// The values that it may have, in words.
    pub fn allowed_values(&self) -> String {
        match &self.kind {
            Kind::Flag(_) => "`true` or `false`".to_owned(),
            Kind::Int(_, range) => format!("an integer from {} to {}", range.start(), range.end()),
            Kind::Text(_) => "a text, in quotes or braces if it has spaces".to_owned(),
            Kind::Override(property) => target::property(property).allowed_values(),
        }
    }

    pub(super) fn default(&self) -> Option<OptionValue> {
        match self.kind {
            Kind::Flag(flag) => Some(OptionValue::Flag(flag)),
            Kind::Int(number, _) => Some(OptionValue::Int(number)),
            Kind::Text(text) => Some(OptionValue::Text(text.to_owned())),
            Kind::Override(_) => None,
        }
    }

    pub(super) fn admits(&self, value: &OptionValue) -> bool {
        match (&self.kind, value) {
            (Kind::Flag(_), OptionValue::Flag(_)) | (Kind::Text(_), OptionValue::Text(_)) => true,
            (Kind::Int(_, range), OptionValue::Int(number)) => range.contains(number),
            (Kind::Override(property), _) => target::property(property).admits(value),
            _ => false,
        }
    }

    /// The value for a text, or for the option's name alone.
    pub(super) fn parse(&self, text: Option<&str>) -> Option<OptionValue> {
        match (&self.kind, text) {
            (Kind::Flag(_), None | Some("true" | "1")) => Some(OptionValue::Flag(true)),
            (Kind::Flag(_), Some("false" | "0")) => Some(OptionValue::Flag(false)),
            (Kind::Int(_, range), Some(text)) => text.parse().ok().filter(|n| range.contains(n)).map(OptionValue::Int),
            (Kind::Text(_), Some(text)) => Some(OptionValue::Text(text.to_owned())),
            (Kind::Override(property), _) => target::property(property).parse(text),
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
    /// An option that overrides the target has no value unless one is given.
    pub(super) values: Vec<Option<OptionValue>>,
    pub(super) target: Target,
}

impl Options {
    /// The machine that the pass compiles for.
    pub fn target(&self) -> &Target {
        &self.target
    }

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
        self.values[self.declared.iter().position(|option| option.name == name)?].as_ref()
    }
}
