//! What users have stored or scripted with a release must keep working. `scripts/public_api.py` does the same for the Rust API,
//! and `bundles` for bundles.
//!
//! The files in `text` are never edited: a new op or form is added to them, and a changed printer keeps the old text
//! readable.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use terrace::ir::text::PrintOptions;
use terrace::{Module, Source};

const SEPARATOR: &str = "\n// -----\n";

fn stored(form: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/text").join(form);
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    files
}

fn modules(file: &Path) -> Vec<Module> {
    let parse = |part| Module::parse(&terrace::context(), &Source::new(file.display().to_string(), part));
    let text = fs::read_to_string(file).unwrap();
    text.split(SEPARATOR).map(|part| parse(part).unwrap_or_else(|error| panic!("{error}"))).collect()
}

#[test]
fn each_form_of_the_text_reads_as_the_other_prints() {
    assert_eq!(stored("custom").len(), stored("generic").len());
    for (custom, generic) in stored("custom").iter().zip(&stored("generic")) {
        for (from, to, is_generic) in [(custom, generic, true), (generic, custom, false)] {
            let options = PrintOptions::default().generic(is_generic);
            let printed = Vec::from_iter(modules(from).iter().map(|module| module.print(options))).join(SEPARATOR);
            assert_eq!(printed, fs::read_to_string(to).unwrap(), "in {}", to.display());
        }
    }
}

#[test]
fn the_text_has_every_op() {
    let mut seen = HashSet::new();
    for module in stored("custom").iter().flat_map(|file| modules(file)) {
        for body in module.bodies() {
            seen.extend(body.walk().into_iter().chain([body.root()]).map(|op| body.name(op).to_owned()));
        }
    }
    let missing = Vec::from_iter(terrace::context().ops().into_iter().filter(|op| !seen.contains(op.name)));
    assert!(missing.is_empty(), "no stored text has {missing:?}");
}

/// The flags, their values, and the passes with their options. A line may be added, and none may go.
#[test]
fn the_command_lines_are_as_released() {
    let (terrace, opt) = (env!("CARGO_BIN_EXE_terrace"), env!("CARGO_BIN_EXE_terrace-opt"));
    let commands =
        ["run", "bench", "compile", "inspect", "pack", "completions"].map(|it| (terrace, vec![it, "--help"]));
    let help = commands.into_iter().chain([(opt, vec!["--help"])]).map(|(program, arguments)| {
        String::from_utf8(Command::new(program).args(arguments).output().unwrap().stdout).unwrap()
    });
    let name_in = |line: &str| {
        let line = line.trim();
        let values = line.find("[possible values").map_or("", |start| &line[start..]);
        let option = line.split_once('=').map(|(name, _)| name).filter(|name| !name.contains(' '));
        match option {
            _ if line.starts_with(['-', '<']) || line.starts_with("Usage:") => {
                Some(format!("{} {values}", line.split("  ").next().unwrap()).trim_end().to_owned() + "\n")
            }
            Some(name) => Some(format!("    {name}\n")),
            None => (!values.is_empty()).then(|| format!("    {values}\n")),
        }
    };
    insta::assert_snapshot!(help.collect::<String>().lines().filter_map(name_in).collect::<String>());
}
