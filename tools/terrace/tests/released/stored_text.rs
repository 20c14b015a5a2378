//! IR text that a release has printed opens whole.
//!
//! The files in `text` are only ever added to: each new op or form joins them, and the old text must stay readable.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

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

/// The generic form spells out every operand, attribute and type, so the two agree only if neither has lost any.
#[test]
fn both_forms_of_the_text_read_as_the_same_ir() {
    let read = |file| {
        let generic = PrintOptions::default().generic(true);
        Vec::from_iter(modules(file).iter().map(|module| module.print(generic)))
    };
    let custom_files = stored("custom");
    let generic_files = stored("generic");
    assert_eq!(custom_files.len(), generic_files.len());
    for (custom, generic) in custom_files.iter().zip(&generic_files) {
        assert_eq!(read(custom), read(generic), "in {}", custom.display());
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
