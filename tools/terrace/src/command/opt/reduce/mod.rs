//! `--reduce`: shrinks a program for as long as a command fails on it in the same way.
//!
//! This is delta debugging. Each kind of [edit](edits) is tried on ever smaller runs of the places that it applies to, until
//! none gains anything. A candidate goes to the command only if it verifies and is smaller, so the search ends.

mod edits;
mod oracle;

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::Path;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};
use terrace_core::text::PrintOptions;
use terrace_core::{Module, Result, Traits};

use self::edits::Edit;
use self::oracle::Oracle;
use crate::command::{self, report};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Reducing")]
pub(super) struct Flags {
    /// Shrink the program while this shell command fails on it, with the same status and first error, numbers aside.
    /// `{}` stands for the file, which otherwise comes last
    #[arg(id = "reduce", long, value_name = "COMMAND", conflicts_with = "split_input_file")]
    command: Option<String>,
    /// Ask instead for any failure whose output holds this text
    #[arg(long = "reduce-matching", value_name = "TEXT", requires = "reduce")]
    matching: Option<String>,
}

/// Shrinks a module, if the flags ask for that. An ordinary `output` file always holds the best so far.
pub(super) fn run(flags: &Flags, module: Module, options: PrintOptions, output: &Path) -> Result<Module> {
    let Some(command) = &flags.command else { return Ok(module) };
    let oracle = Oracle::new(command, flags.matching.as_deref(), &module.print(options))?;
    let start = Size::of(&module);
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let mut reducer = Reducer { best: module, oracle, options, output, tried: HashSet::new(), progress };
    loop {
        let before = Size::of(&reducer.best);
        edits::KINDS.iter().try_for_each(|places| reducer.sweep(&places(&reducer.best)))?;
        if Size::of(&reducer.best) == before {
            reducer.progress.finish_and_clear();
            report(format_args!("reduced {} ops to {} in {} runs", start.ops, before.ops, reducer.tried.len() + 1));
            return Ok(reducer.best);
        }
    }
}

/// What is made smaller, in order of importance.
#[derive(PartialEq, PartialOrd)]
struct Size {
    computing_ops: usize,
    ops: usize,
    operands_and_arguments: usize,
}

impl Size {
    fn of(module: &Module) -> Self {
        let mut size = Self { computing_ops: 0, ops: 0, operands_and_arguments: 0 };
        for body in module.bodies() {
            for op in body.walk().into_iter().chain([body.root()]) {
                let arguments: usize = body.blocks(op).iter().map(|&block| body.arguments(block).len()).sum();
                size.computing_ops += usize::from(!body.has(op, Traits::CONSTANT));
                size.ops += 1;
                size.operands_and_arguments += body.operands(op).len() + arguments;
            }
        }
        size
    }
}

struct Reducer<'a> {
    best: Module,
    oracle: Oracle<'a>,
    options: PrintOptions,
    output: &'a Path,
    /// The hashes of the texts that the command has had.
    tried: HashSet<u64>,
    progress: ProgressBar,
}

impl Reducer<'_> {
    fn sweep(&mut self, edits: &[Edit]) -> Result<()> {
        let lengths =
            std::iter::successors(Some(edits.len().max(1)), |&length| (length > 1).then(|| length.div_ceil(2)));
        lengths.flat_map(|length| edits.chunks(length)).try_for_each(|run| self.attempt(run))
    }

    fn attempt(&mut self, edits: &[Edit]) -> Result<()> {
        let mut candidate = self.best.clone();
        edits.iter().for_each(|edit| edit(&mut candidate));
        if Size::of(&candidate) >= Size::of(&self.best) || candidate.verify().is_err() {
            return Ok(());
        }
        let text = candidate.print(self.options);
        self.progress.set_message(format!("{} ops after {} runs", Size::of(&self.best).ops, self.tried.len() + 1));
        self.progress.tick();
        if self.tried.insert(self.tried.hasher().hash_one(&text)) && self.oracle.fails_alike(&text)? {
            self.best = candidate;
            if !command::is_standard_stream(self.output) && (self.output.is_file() || !self.output.exists()) {
                command::write(self.output, text.as_bytes())?;
            }
        }
        Ok(())
    }
}
