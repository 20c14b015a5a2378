//! Keeps the reference pages in step with the declarations of ops and passes.
//!
//! `UPDATE_DOCS=1 cargo test -p terrace --test reference` writes them anew.

use std::fs;
use std::path::Path;

use terrace::{passes, reference};

const COMMAND: &str = "UPDATE_DOCS=1 cargo test -p terrace --test reference";

#[test]
fn dialects_page_is_current() {
    let page = reference::dialects(&terrace::context(), |_| true);
    let introduction = "\
        There are examples in `lit-tests/dialects`. A few ops use rarer notation: `$common_type` is the type of all operands and\n\
        the result, or else the signature. `$attributes` is `attributes {...}`. `$bindings` names a region's arguments, as in\n\
        `(%a: type)`. `$only(name)` is an index list of one expression, without brackets.";
    check("dialects.md", "Dialects", &format!("{introduction}\n\n{page}"));
}

#[test]
fn passes_page_is_current() {
    let introduction = "\
        Each pass is a flag of [`terrace-opt`](opt.md), and its source file opens with what it does and\n\
        when that is legal. `terrace compile --print-pipeline` prints the order in which a backend runs them.";
    check("passes.md", "Passes", &format!("{introduction}\n\n{}", reference::passes(&passes::builtin_passes())));
}

fn check(file: &str, title: &str, contents: &str) {
    let page = format!("# {title}\n\n<!-- Generated from the declarations by `{COMMAND}`. -->\n\n{contents}");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(&path).is_ok_and(|old| old == page), "docs/{file} is stale: run `{COMMAND}`");
}
