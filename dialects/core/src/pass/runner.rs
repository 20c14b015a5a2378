//! Running pipelines.

use std::time::Instant;

use crate::{Body, Module, Result, Traits};

use super::declaration::Run;
use super::{Instrument, Outcome, Pipeline, Step};

/// Runs pipelines, with whatever checks and instruments are asked for.
///
/// A pass on functions runs on as many at once as the module's [context](crate::Context::set_threads) allows. If it
/// fails on several, the error is that of the first.
#[derive(Default)]
pub struct PassManager<'a> {
    verify_each: bool,
    instruments: Vec<&'a mut dyn Instrument>,
}

impl<'a> PassManager<'a> {
    /// Whether to verify the module after every pass, to find the one that breaks it. Off by default.
    #[must_use]
    pub fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }

    /// Adds an instrument. They see each pass in the order that they were added.
    #[must_use]
    pub fn instrument(mut self, instrument: &'a mut dyn Instrument) -> Self {
        self.instruments.push(instrument);
        self
    }

    /// Runs a pipeline on a verified module. After an error the module may no longer verify.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<()> {
        for step in pipeline.steps() {
            self.instruments.iter_mut().try_for_each(|instrument| instrument.before_pass(step, module))?;
            let outcome = self.run_step(step, module).inspect_err(|_| {
                self.instruments.iter_mut().for_each(|instrument| instrument.after_failure(step, module));
            })?;
            self.instruments.iter_mut().try_for_each(|instrument| instrument.after_pass(step, module, &outcome))?;
        }
        Ok(())
    }

    fn run_step(&self, step: &Step, module: &mut Module) -> Result<Outcome> {
        if self.instruments.iter().any(|instrument| instrument.wants_rewrites()) {
            module.bodies_mut().iter_mut().for_each(Body::record_rewrites);
        }
        let (name, start) = (step.pass.name(), Instant::now());
        let result = step.run(module);
        let (time, rewrites) =
            (start.elapsed(), module.bodies_mut().iter_mut().flat_map(Body::take_rewrites).collect());
        result.map_err(|error| error.with_note(format!("found by the pass `{name}`")))?;
        if self.verify_each {
            module.verify().map_err(|error| error.with_note(format!("the pass `{name}` made this invalid IR")))?;
        }
        Ok(Outcome { time, rewrites })
    }
}

impl Pipeline {
    /// Runs it on a verified module. [`PassManager`] does the same with checks and instruments.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        PassManager::default().run(self, module)
    }
}

impl Step {
    fn run(&self, module: &mut Module) -> Result<()> {
        match self.pass.run {
            Run::Module(run) => run(module, &self.options),
            Run::Functions(run) => {
                let is_open = |body: &Body| body.entry().is_some() && !body.has(body.root(), Traits::SEALED);
                let run = |body: &mut Body| if is_open(body) { run(body, &self.options) } else { Ok(()) };
                module.map_bodies_mut(run).into_iter().collect()
            }
        }
    }
}
