//! Declaring passes and their options.

use std::ops::RangeInclusive;

use terrace_core::{Body, Module, Result};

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

/// An option of a pass: a flag or a bounded integer.
#[derive(Debug)]
pub struct PassOption {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) default: i64,
    /// The values that an integer may have. A flag has none.
    pub(super) range: Option<RangeInclusive<i64>>,
}

impl PassOption {
    /// An option that is `true` or `false`.
    pub const fn flag(name: &'static str, default: bool, help: &'static str) -> Self {
        Self { name, help, default: default as i64, range: None }
    }

    /// An option that is an integer in a range.
    pub const fn int(name: &'static str, default: i64, range: RangeInclusive<i64>, help: &'static str) -> Self {
        Self { name, help, default, range: Some(range) }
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
        self.print(self.default)
    }

    /// The values that it may have, in words.
    pub fn allowed_values(&self) -> String {
        match &self.range {
            Some(range) => format!("an integer from {} to {}", range.start(), range.end()),
            None => "`true` or `false`".to_owned(),
        }
    }

    pub(super) fn parse(&self, text: &str) -> Option<i64> {
        match (&self.range, text) {
            (Some(range), _) => text.parse().ok().filter(|value| range.contains(value)),
            (None, "true" | "1") => Some(1),
            (None, "false" | "0") => Some(0),
            (None, _) => None,
        }
    }

    pub(super) fn print(&self, value: i64) -> String {
        if self.range.is_some() { value.to_string() } else { (value != 0).to_string() }
    }
}

/// The values of a pass's options in one place in a pipeline.
#[derive(Clone, Debug)]
pub struct Options {
    pub(super) declared: &'static [PassOption],
    pub(super) values: Vec<i64>,
}

impl Options {
    /// The value of an integer option.
    ///
    /// # Panics
    /// If the pass does not declare it.
    pub fn int(&self, name: &str) -> i64 {
        self.values[self.declared.iter().position(|option| option.name == name).expect("the pass declares the option")]
    }

    /// The value of a flag.
    ///
    /// # Panics
    /// If the pass does not declare it.
    pub fn flag(&self, name: &str) -> bool {
        self.int(name) != 0
    }
}
