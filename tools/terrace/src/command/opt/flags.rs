//! The flags that make up a pipeline.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command};
use terrace_core::{Result, pipeline};
use terrace_passes::{Pass, Pipeline, Step};

use crate::command::report;
use crate::{Backend, Compiler};

const PASS_PIPELINE: &str = "pass-pipeline";

/// A flag for each pass and each named pipeline, and `--pass-pipeline`. They run in the order that they are given.
#[derive(Clone, Debug, Default)]
pub struct PassFlags {
    passes: Vec<&'static Pass>,
    pipelines: &'static [NamedPipeline],
}

#[derive(Debug)]
struct NamedPipeline {
    name: &'static str,
    summary: &'static str,
    make: fn() -> Pipeline,
}

const PIPELINES: &[NamedPipeline] = &[
    NamedPipeline {
        name: "cpu-pipeline",
        summary: "Run all the passes that `terrace` runs for the Cranelift backend on this machine",
        make: || Compiler::default().pipeline(),
    },
    NamedPipeline {
        name: "gpu-pipeline",
        summary: "Run all the passes that `terrace` runs for a GPU",
        make: || Compiler::default().backend(Backend::GpuSim).pipeline(),
    },
];

impl PassFlags {
    /// The flags for the built-in passes and pipelines.
    pub fn builtin() -> Self {
        Self { passes: crate::passes::builtin_passes(), pipelines: PIPELINES }
    }

    /// Adds a flag for each of some passes.
    #[must_use]
    pub fn with_passes(mut self, passes: &[&'static Pass]) -> Self {
        self.passes.extend(passes);
        self
    }

    /// Reads the process's arguments, which are these flags and those of `command`, after one dash or two. Wrong
    /// usage ends the process with status 2.
    pub(super) fn parse_arguments(&self, command: Command) -> (ArgMatches, Pipeline) {
        let mut command = self.add_to(command).args_override_self(true);
        command.build();
        let arguments: Vec<_> = std::env::args_os().map(|argument| with_two_dashes(argument, &command)).collect();
        let matches = command.get_matches_from(arguments);
        match self.pipeline(&matches) {
            Ok(pipeline) => (matches, pipeline),
            Err(error) => {
                report(error);
                std::process::exit(2)
            }
        }
    }

    pub(super) fn passes(&self) -> &[&'static Pass] {
        &self.passes
    }

    pub(super) fn parse_pipeline(&self, text: &str) -> Result<Pipeline> {
        Pipeline::parse(text, &self.passes)
    }

    pub(super) fn add_to(&self, command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let text = flag(PASS_PIPELINE).value_name("PIPELINE").help("Run a pipeline: builtin.module(func.func(cse))");
        let passes = self.passes.iter().map(|pass| {
            let flag = flag(pass.name()).num_args(0..=1).require_equals(true).default_missing_value("");
            flag.value_name("OPTIONS").help(help(pass)).help_heading("Passes")
        });
        let pipelines = self.pipelines.iter().map(|named| {
            flag(named.name).num_args(0).default_missing_value("").help(named.summary).help_heading("Pipelines")
        });
        command.arg(text.help_heading("Pipelines")).args(passes).args(pipelines)
    }

    fn pipeline(&self, matches: &ArgMatches) -> Result<Pipeline> {
        let given = |name| {
            matches.indices_of(name).into_iter().flatten().zip(matches.get_many::<String>(name).into_iter().flatten())
        };
        let mut pieces = Vec::new();
        for (position, text) in given(PASS_PIPELINE) {
            pieces.push((position, self.parse_pipeline(text)?));
        }
        for &pass in &self.passes {
            for (position, options) in given(pass.name()) {
                pieces.push((position, pipeline![Step::parse(pass, options)?]));
            }
        }
        for named in self.pipelines {
            pieces.extend(given(named.name).map(|(position, _)| (position, (named.make)())));
        }
        pieces.sort_by_key(|&(position, _)| position);
        let mut pipeline = Pipeline::default();
        pieces.into_iter().for_each(|(_, piece)| pipeline.append(piece));
        Ok(pipeline)
    }
}

fn help(pass: &Pass) -> String {
    let options = pass.options().iter();
    let options = options.map(|option| format!("\n  {}={}: {}", option.name(), option.default_value(), option.help()));
    pass.summary().to_owned() + &options.collect::<String>()
}

/// Turns `-cse` into `--cse`.
fn with_two_dashes(argument: OsString, command: &Command) -> OsString {
    let name = argument.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
    if name.is_none() || command.get_arguments().all(|flag| flag.get_long() != name) {
        return argument;
    }
    let mut long = OsString::from("-");
    long.push(argument);
    long
}
