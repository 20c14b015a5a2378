//! Running pipelines.

use std::time::{Duration, Instant};

use terrace_core::{Body, Module, Result, Traits};

use super::pass::Run;
use super::{Pipeline, Step};

type AfterPass<'a> = Box<dyn FnMut(&Step, &Module, Duration) + 'a>;

/// Runs pipelines, with whatever checks and instruments are asked for.
#[derive(Default)]
pub struct PassManager<'a> {
    verify_each: bool,
    after_pass: Vec<AfterPass<'a>>,
}

impl<'a> PassManager<'a> {
    /// Whether to verify the module after every pass, to find the one that breaks it. Off by default.
    #[must_use]
    pub fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }

    /// Adds a hook that is given each pass that succeeds, the module that it left, and the time that it took.
    #[must_use]
    pub fn after_pass(mut self, hook: impl FnMut(&Step, &Module, Duration) + 'a) -> Self {
        self.after_pass.push(Box::new(hook));
        self
    }

    /// Runs a pipeline on a verified module. After an error the module may no longer verify.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<()> {
        for step in pipeline.steps() {
            let (name, start) = (step.pass.name(), Instant::now());
            step.run(module).map_err(|error| error.with_note(format!("found by the pass `{name}`")))?;
            let elapsed = start.elapsed();
            if self.verify_each {
                module.verify().map_err(|error| error.with_note(format!("the pass `{name}` made this invalid IR")))?;
            }
            self.after_pass.iter_mut().for_each(|hook| hook(step, module, elapsed));
        }
        Ok(())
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
                let is_open = |body: &&mut Body| body.entry().is_some() && !body.has(body.root(), Traits::SEALED);
                module.bodies_mut().iter_mut().filter(is_open).try_for_each(|body| run(body, &self.options))
            }
        }
    }
}
