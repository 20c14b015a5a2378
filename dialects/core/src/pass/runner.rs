//! Running pipelines.

use std::time::Instant;

use crate::{Body, Module, Result, Traits};

use super::declaration::Run;
use super::{Instrument, Options, Outcome, Pass, Pipeline, SET_TARGET, Target};

/// Runs pipelines, with whatever checks and instruments are asked for.
///
/// It refuses to run a pass on IR of a [stage](super::Stage) that the pass does not take.
///
/// A pass on functions runs on as many at once as the module's [context](crate::Context::set_threads) allows. If it
/// fails on several, the error is that of the first.
#[derive(Default)]
pub struct PassManager<'a> {
    verify_each: bool,
    /// What the last `set-target` has said, in this run or an earlier one.
    target: Target,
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
            let options = Options { target: self.target.refined_by(step), ..step.options.clone() };
            if step.pass == &SET_TARGET {
                self.target = options.target;
            }
            self.instruments.iter_mut().try_for_each(|instrument| instrument.before_pass(step, module))?;
            let outcome = self.run_pass(step.pass, &options, module).inspect_err(|_| {
                self.instruments.iter_mut().for_each(|instrument| instrument.after_failure(step, module));
            })?;
            self.instruments.iter_mut().try_for_each(|instrument| instrument.after_pass(step, module, &outcome))?;
        }
        Ok(())
    }

    fn run_pass(&self, pass: &Pass, options: &Options, module: &mut Module) -> Result<Outcome> {
        let start = Instant::now();
        open_bodies(module).try_for_each(|body| pass.check_input(body))?;
        if self.instruments.iter().any(|instrument| instrument.wants_rewrites()) {
            module.bodies_mut().iter_mut().for_each(Body::record_rewrites);
        }
        if self.instruments.iter().any(|instrument| instrument.wants_remarks()) {
            module.bodies_mut().iter_mut().for_each(Body::record_remarks);
        }

        let result = run(pass, options, module);
        let time = start.elapsed();
        let name = pass.name();
        let rewrites = module.bodies_mut().iter_mut().flat_map(Body::take_rewrites).collect();
        let remarks = module.bodies_mut().iter_mut().flat_map(|body| body.take_remarks(name)).collect();
        result.map_err(|error| error.with_note(format!("found by the pass `{name}`")))?;

        if self.verify_each {
            let verdict =
                module.verify().and_then(|()| open_bodies(module).try_for_each(|body| pass.check_output(body)));
            verdict.map_err(|error| error.with_note(format!("the pass `{name}` made this invalid IR")))?;
        }
        Ok(Outcome { time, rewrites, remarks })
    }
}

impl Pipeline {
    /// Runs it on a verified module. [`PassManager`] does the same with checks and instruments.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        PassManager::default().run(self, module)
    }
}

fn run(pass: &Pass, options: &Options, module: &mut Module) -> Result<()> {
    match pass.run {
        Run::Module(run) => run(module, options),
        Run::Functions(run) => {
            let run = |body: &mut Body| if is_open(body) { run(body, options) } else { Ok(()) };
            module.map_bodies_mut(run).into_iter().collect()
        }
    }
}

/// Whether it is a function that passes may change.
fn is_open(body: &Body) -> bool {
    body.entry().is_some() && !body.has(body.root(), Traits::SEALED)
}

fn open_bodies(module: &Module) -> impl Iterator<Item = &Body> {
    module.bodies().iter().filter(|body| is_open(body))
}
