//! `--check-semantics`: runs every public function on the interpreter, with seeded inputs, before and after passes.
//!
//! Each state of the program is compared with the last that could be run. So rounding does not pile up, and a level that
//! the interpreter cannot run, such as StableHLO, only widens the list of suspects.

mod inputs;
mod observation;

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Body, Diagnostic, Module, Result, Tensor, Unevaluable, ensure};
use terrace_dialects::func::Func;
use terrace_passes::{Instrument, Outcome, Step};

use self::observation::Observation;
use crate::command::report;

/// The most elements of an argument that an error shows.
const MAX_SHOWN: usize = 32;

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Checking semantics")]
pub(super) struct Flags {
    /// Run the program on the interpreter before and after passes, and fail at the first that changes a result
    #[arg(long = "check-semantics", value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "each")]
    when: Option<When>,
    /// How far floats may differ, relative to the greater of 1 and the old value. 0 asks for the same bits
    /// [default: 1e-9 for f64, 1e-4 for f32, 2e-2 for f16 and bf16]
    #[arg(long = "check-tolerance", value_name = "X", requires = "when")]
    tolerance: Option<f64>,
    /// What to do about a call that fails before the passes
    #[arg(long = "check-failures", value_name = "HOW", default_value = "ignore", requires = "when")]
    failures: Failures,
    #[command(flatten)]
    inputs: inputs::Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum When {
    /// After each pass
    Each,
    /// After the last pass
    Last,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Failures {
    /// Nothing, since work that is not needed may be dropped with its errors
    Ignore,
    /// It must fail after them too
    Keep,
    /// It is an error
    Forbid,
}

/// The last time that one function could be run on one set of inputs.
struct Baseline {
    inputs: Vec<Tensor>,
    observed: Result<Observation>,
    /// How many passes had run by then.
    passes: usize,
}

pub(super) struct Checker<'a> {
    flags: &'a Flags,
    passes: Vec<String>,
    /// By function and trial.
    baselines: BTreeMap<(String, u64), Baseline>,
    /// The text of the program when it was last run, and why some of it could not be.
    text: String,
    obstacle: Option<Diagnostic>,
    /// Why some of the input could not be run, and how many passes it took until all of it could.
    late_start: Option<(Diagnostic, usize)>,
    comparisons: usize,
}

impl<'a> Checker<'a> {
    /// Runs the program for the first time, if the flags ask for checks.
    pub(super) fn start(flags: &'a Flags, module: &Module) -> Result<Option<Self>> {
        let (passes, baselines, text, obstacle, late_start, comparisons) = Default::default();
        let mut checker = Self { flags, passes, baselines, text, obstacle, late_start, comparisons };
        flags.when.map(|_| checker.check(module).map(|()| checker)).transpose()
    }

    /// Checks the final program, and says what has gone unchecked.
    pub(super) fn finish(mut self, module: &Module) -> Result<()> {
        self.text.clear();
        self.check(module)?;
        let checks_nothing =
            self.comparisons == 0 || self.late_start.as_ref().is_some_and(|&(_, passes)| passes == self.passes.len());
        match self.obstacle.or(self.late_start.map(|(obstacle, _)| obstacle)) {
            Some(obstacle) if checks_nothing || self.flags.failures != Failures::Ignore => {
                return Err(obstacle.with_note("so the semantics cannot be checked"));
            }
            Some(obstacle) => report(format_args!("warning: not every pass was checked: {}", obstacle.message())),
            None => {}
        }
        let failure = self.baselines.into_values().find_map(|baseline| baseline.observed.err());
        match failure.filter(|_| self.comparisons == 0) {
            Some(failure) => return Err(failure.with_note("every call fails, so the semantics cannot be checked")),
            None => ensure!(self.comparisons > 0, "there is no public function to run"),
        }
        Ok(())
    }

    fn check(&mut self, module: &Module) -> Result<()> {
        let (text, passes) = (module.to_string(), self.passes.len());
        if text == self.text {
            let current = self.baselines.values_mut().filter(|baseline| baseline.passes + 1 == passes);
            current.for_each(|baseline| baseline.passes = passes);
            return Ok(());
        }
        if let Some(obstacle) = self.obstacle.take().filter(|_| self.comparisons == 0) {
            self.late_start = Some((obstacle, passes));
        }
        self.text = text;
        if let Some((name, _)) = self.baselines.keys().find(|(name, _)| module.lookup(name).is_none()) {
            return Err(Diagnostic::new(format!("{} removed {}", self.suspects(passes - 1), SymbolName(name))));
        }
        let is_public = |body: &&Body| body.entry().is_some() && Func::of(body).is_some_and(|it| it.is_public(body));
        for body in module.bodies().iter().filter(is_public) {
            for trial in self.flags.inputs.trials() {
                self.check_call(module, body, trial).map_err(|error| error.at(body.location(body.root())))?;
            }
        }
        Ok(())
    }

    fn check_call(&mut self, module: &Module, body: &Body, trial: u64) -> Result<()> {
        let key = (body.symbol().unwrap_or_default().to_owned(), trial);
        let before = self.baselines.get(&key);
        let inputs = before.map_or_else(|| self.flags.inputs.make(body, trial), |before| Ok(before.inputs.clone()));
        let (observed, inputs) = match inputs.map(|inputs| (Observation::of(module, &key.0, &inputs), inputs)) {
            Ok((Err(obstacle), _)) | Err(obstacle) if Unevaluable::caused(&obstacle) => {
                self.obstacle.get_or_insert(obstacle);
                return Ok(());
            }
            other => other?,
        };
        let difference = match (before.map(|before| &before.observed), &observed) {
            (None, Err(failure)) if self.flags.failures == Failures::Forbid => {
                return Err(with_inputs(failure.clone().with_note("the call fails before the passes"), &inputs));
            }
            (None, _) => None,
            (Some(Err(_)), _) if self.flags.failures == Failures::Ignore => None,
            (Some(Ok(old)), Ok(new)) => Some(old.difference(new, self.flags.tolerance)),
            (Some(Ok(_)), Err(failure)) => Some(Some(format!("it now fails: {}", failure.message()))),
            (Some(Err(failure)), Ok(_)) => Some(Some(format!("it no longer fails: {}", failure.message()))),
            (Some(Err(_)), Err(_)) => Some(None),
        };
        self.comparisons += usize::from(difference.is_some());
        if let (Some(before), Some(difference)) = (before, difference.flatten()) {
            let message = format!("{} changed what {} does", self.suspects(before.passes), SymbolName(&key.0));
            return Err(with_inputs(Diagnostic::new(message).with_note(difference), &inputs));
        }
        self.baselines.insert(key, Baseline { inputs, observed, passes: self.passes.len() });
        Ok(())
    }

    /// Names the passes after the first `cleared`.
    fn suspects(&self, cleared: usize) -> String {
        match &self.passes[cleared..] {
            [only] => format!("the pass {only}"),
            several => format!("one of the passes {}", Separated(several)),
        }
    }
}

fn with_inputs(error: Diagnostic, inputs: &[Tensor]) -> Diagnostic {
    let small = inputs.iter().enumerate().filter(|(_, input)| input.count() <= MAX_SHOWN);
    small.fold(error, |error, (position, input)| error.with_note(format!("argument {position} is {input}")))
}

impl Instrument for Checker<'_> {
    fn after_pass(&mut self, step: &Step, module: &Module, _: &Outcome) -> Result<()> {
        self.passes.push(format!("`{}`", step.pass().name()));
        if self.flags.when == Some(When::Each) { self.check(module) } else { Ok(()) }
    }
}
