//! The flags of the driver, apart from those that make up the pipeline.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use terrace_core::text::PrintOptions;

use super::{reduce, reproducer, semantics};
use crate::command::WatchFlags;

/// Reads IR, runs passes on it, and prints it.
#[derive(Args)]
pub(super) struct Settings {
    /// The program
    #[arg(default_value = "-")]
    pub(super) file: PathBuf,
    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    pub(super) output: PathBuf,
    /// List the dialects, and do nothing else
    #[arg(long)]
    pub(super) show_dialects: bool,
    /// Print a script that completes this command in a shell, and do nothing else
    #[arg(long, value_name = "SHELL")]
    pub(super) completions: Option<clap_complete::Shell>,
    /// Accept the generic form of ops whose dialect is not known
    #[arg(long)]
    pub(super) allow_unregistered_dialect: bool,
    /// Treat the parts between `// -----` lines as separate programs
    #[arg(long)]
    pub(super) split_input_file: bool,
    /// Check that the errors are those announced by `expected-error {{...}}` comments
    #[arg(long)]
    pub(super) verify_diagnostics: bool,
    /// Verify the IR after every pass
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, action = ArgAction::Set)]
    #[arg(default_value = "true", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub(super) verify_each: bool,
    /// Check that the custom and the generic form of the result both read back as it is
    #[arg(long)]
    pub(super) verify_roundtrip: bool,
    /// Work on one function at a time
    #[arg(long)]
    pub(super) mlir_disable_threading: bool,
    /// Print every op in the generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print the location of every op
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print a drawing for Graphviz in place of the IR
    #[arg(long, conflicts_with = "reduce")]
    pub(super) dot: bool,
    /// Print the pipeline to standard error
    #[arg(long)]
    pub(super) dump_pass_pipeline: bool,
    /// Print the time that each pass takes to standard error
    #[arg(long)]
    pub(super) mlir_timing: bool,
    /// Print how many ops each pass leaves, and how often it applies each rule, to standard error
    #[arg(long)]
    pub(super) mlir_pass_statistics: bool,
    #[command(flatten)]
    pub(super) watch: WatchFlags,
    #[command(flatten)]
    pub(super) reproducer: reproducer::Flags,
    #[command(flatten)]
    pub(super) semantics: semantics::Flags,
    #[command(flatten)]
    pub(super) reduce: reduce::Flags,
}

impl Settings {
    pub(super) fn print_options(&self) -> PrintOptions {
        PrintOptions::default().generic(self.mlir_print_op_generic).locations(self.mlir_print_debuginfo)
    }
}
