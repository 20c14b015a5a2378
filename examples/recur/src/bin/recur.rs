//! Runs programs in the language `recur`.

use std::iter::{once, zip};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use terrace::command::{self, Failure};
use terrace::dialects::func::Func;
use terrace::ir::text::{Numbers, PrintOptions};
use terrace::ir::{Diagnostic, Module, Result};
use terrace::{Backend, Compiler, reference};

/// A small language for recurrences.
#[derive(Parser)]
enum Command {
    /// Run a program
    Run {
        program: PathBuf,
        /// Its parameters and inputs, as in `a=0.5`, `x=[1,2,3]` or `x=series.npy`
        inputs: Vec<PathBuf>,
        /// Also give the gradients of a sum by these parameters and inputs
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        grad: Vec<String>,
        /// Interpret the ops of `recur`, and lower nothing
        #[arg(long, conflicts_with = "grad")]
        interpret: bool,
    },
    /// Print a program's IR
    Ir {
        program: PathBuf,
        /// Say where each op comes from
        #[arg(long)]
        locations: bool,
    },
    /// Print the reference page of the dialect and its passes
    Reference,
}

fn main() -> ExitCode {
    let command = Command::parse();
    command::main(|| match command {
        Command::Run { program, inputs, grad, interpret } => run(read(&program)?, &inputs, &grad, interpret),
        Command::Ir { program, locations } => {
            Ok(command::print(read(&program)?.print(PrintOptions::default().locations(locations)))?)
        }
        Command::Reference => {
            let dialect = reference::dialects(&recur::context(), |name| name == "recur");
            let passes = reference::passes(&recur::PASSES);
            Ok(command::print(format!("# Reference\n\n{dialect}\n## Passes\n\n{passes}"))?)
        }
    })
}

fn read(program: &Path) -> Result<Module> {
    recur::frontend::parse(&recur::context(), &command::read_source(program)?)
}

fn run(module: Module, inputs: &[PathBuf], grad: &[String], interpret: bool) -> Result<(), Failure> {
    let positions = grad.iter().map(|name| position(&module, name)).collect::<Result<Vec<_>>>()?;
    let compiler = match interpret {
        true => Compiler::default().backend(Backend::Interpreter),
        false => Compiler::default().frontend(recur::PIPELINE).gradients(positions),
    };
    let executable = compiler.compile(module)?;
    let results = executable.run(&command::read_arguments(executable.signature(), inputs)?)?;

    let labels = once("result".to_owned()).chain(grad.iter().map(|name| format!("d/d{name}")));
    for (label, result) in zip(labels, &results) {
        command::print(format_args!("{label} = {}\n", Numbers(result)))?;
    }
    Ok(())
}

/// Which argument of `@main` a parameter or an input is.
fn position(module: &Module, name: &str) -> Result<usize> {
    let body = &module.bodies()[0];
    let position = Func::of(body).and_then(|main| main.argument_position(body, name));
    position.ok_or_else(|| Diagnostic::new(format!("there is no parameter or input `{name}`")))
}
