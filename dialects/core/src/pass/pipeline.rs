//! Sequences of passes.

use std::fmt;

use super::{OptionValue, Options, Pass, PassOption, Target};

/// A pass with values for its options.
#[derive(Clone, Debug)]
pub struct Step {
    pub(super) pass: &'static Pass,
    pub(super) options: Options,
}

impl Step {
    /// The pass.
    pub fn pass(&self) -> &'static Pass {
        self.pass
    }

    /// The values of its options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The step with an option set.
    ///
    /// # Panics
    /// If the pass has no such option, or that cannot have this value.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OptionValue>) -> Self {
        let value = value.into();
        let position = self.pass.options().iter().position(|option| option.name == name && option.admits(&value));
        let position = position.unwrap_or_else(|| panic!("`{}` has no option `{name}={value}`", self.pass.name()));
        self.options.values[position] = Some(value);
        self
    }
}

impl Pass {
    /// The pass with an option set, as for [`Step::with`].
    pub fn with(&'static self, name: &str, value: impl Into<OptionValue>) -> Step {
        Step::from(self).with(name, value)
    }
}

/// The pass with its default options.
impl From<&'static Pass> for Step {
    fn from(pass: &'static Pass) -> Self {
        let declared = pass.options();
        let values = declared.iter().map(PassOption::default).collect();
        Self { pass, options: Options { declared, values, target: Target::default() } }
    }
}

/// `name`, or `name{option=value ...}` with the options that differ from their defaults.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changed: Vec<_> = (self.options.declared.iter().zip(&self.options.values))
            .filter(|&(option, value)| *value != option.default())
            .filter_map(|(option, value)| Some(format!("{}={}", option.name, value.as_ref()?)))
            .collect();
        f.write_str(self.pass.name())?;
        if changed.is_empty() { Ok(()) } else { write!(f, "{{{}}}", changed.join(" ")) }
    }
}

/// Passes in the order that they run. It displays as text that [`Self::parse`] reads back.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

impl Pipeline {
    /// Adds a pass at the end.
    pub fn push(&mut self, step: impl Into<Step>) {
        self.steps.push(step.into());
    }

    /// Adds the passes of another pipeline at the end.
    pub fn append(&mut self, other: Self) {
        self.steps.extend(other.steps);
    }

    /// Its passes, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

/// A [`Pipeline`] of passes, steps, targets and other pipelines. Each may be optional.
#[macro_export]
macro_rules! pipeline {
    ($($part:expr),* $(,)?) => {{
        let mut pipeline = $crate::pass::Pipeline::default();
        $(pipeline.append($crate::pass::Pipeline::from($part));)*
        pipeline
    }};
}

impl<S: Into<Step>> From<S> for Pipeline {
    fn from(step: S) -> Self {
        Self { steps: vec![step.into()] }
    }
}

impl<P: Into<Self>> From<Option<P>> for Pipeline {
    fn from(part: Option<P>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = self.steps.chunk_by(|a, b| a.pass.runs_on_functions() == b.pass.runs_on_functions());
        let groups = groups.map(|group| {
            let list = group.iter().map(Step::to_string).collect::<Vec<_>>().join(",");
            if group[0].pass.runs_on_functions() { format!("func.func({list})") } else { list }
        });
        write!(f, "builtin.module({})", groups.collect::<Vec<_>>().join(","))
    }
}
