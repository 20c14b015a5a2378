//! Keeps the reference pages in step with the declarations of ops and passes.
//!
//! `UPDATE_DOCS=1 cargo test -p terrace --test reference` writes them anew.

use std::fs;
use std::path::Path;

use terrace_core::OpInfo;
use terrace_core::op::{Arity, Field};
use terrace_passes::Pass;

const COMMAND: &str = "UPDATE_DOCS=1 cargo test -p terrace --test reference";

#[test]
fn dialects_page_is_current() {
    let context = terrace::context();
    let mut page = String::from(
        "In an op's syntax, `$name` is a field, `$type(name)` the types of a field,\n\
         `$signature` all operand and result types, `$attrs` a dictionary of further attributes, and `$(...)?` an\n\
         optional part. Every op can be written in MLIR's generic form too. An *index list* holds affine expressions\n\
         of `index` values, such as `[%i * 2 + 1, 0]`. There are examples in `lit-tests/dialects`.\n\n\
         | Dialect | What it is for |\n|---|---|\n",
    );
    for dialect in context.dialects() {
        page += &format!("| [`{0}`](#{0}) | {1} |\n", dialect.name(), dialect.summary());
    }
    for dialect in context.dialects() {
        page += &format!("\n## {}\n\n{}.\n", dialect.name(), dialect.summary());
        page.extend(context.ops().into_iter().filter(|op| op.dialect() == dialect.name()).map(describe_op));
    }
    check("dialects.md", "Dialects", &page);
}

#[test]
fn passes_page_is_current() {
    let passes = terrace_passes::builtin_passes();
    let mut page = String::from(
        "Each pass is a flag of [`terrace-opt`](cli.md#terrace-opt), and its source file opens with what it does and\n\
         when that is legal. `terrace compile --print-pipeline` prints the order in which a backend runs them.\n\n\
         | Pass | Runs on | What it does |\n|---|---|---|\n",
    );
    for pass in &passes {
        let scope = if pass.runs_on_functions() { "functions" } else { "the module" };
        page += &format!("| `{}` | {scope} | {} |\n", pass.name(), pass.summary());
    }
    page += "\n## Options\n\n| Pass | Option | Values | Default | What it does |\n|---|---|---|---|---|\n";
    page.extend(passes.into_iter().flat_map(describe_options));
    check("passes.md", "Passes", &page);
}

fn describe_op(op: &OpInfo) -> String {
    let doc: String = op.doc.lines().map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line))).collect();
    let typed = |field: &Field| format!("{} ({})", counted(field), field.constraint.description());
    let lists: [(_, Vec<_>); _] = [
        ("Operands", op.operands.iter().map(typed).collect()),
        ("Index lists", op.index_lists.iter().map(|name| format!("`{name}`")).collect()),
        ("Attributes", op.attributes.iter().map(|field| format!("`{}` ({})", field.name, field.description)).collect()),
        ("Regions", op.regions.iter().map(counted).collect()),
        ("Results", op.results.iter().map(typed).collect()),
        ("Traits", op.traits.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " ")).collect()),
    ];
    let lists = lists.iter().filter(|(_, items)| !items.is_empty());
    let lists: String = lists.map(|(title, items)| format!("- {title}: {}\n", items.join(", "))).collect();
    let syntax = op.syntax.map(|syntax| format!("```\n{} {syntax}\n```\n\n", op.name)).unwrap_or_default();
    format!("\n### `{}`\n\n{doc}\n{syntax}{lists}", op.name)
}

fn counted(field: &Field) -> String {
    match field.arity {
        Arity::Maybe => format!("optional `{}`", field.name),
        Arity::Many => format!("`{}`...", field.name),
        _ => format!("`{}`", field.name),
    }
}

fn describe_options(pass: &Pass) -> impl Iterator<Item = String> {
    pass.options().iter().map(|option| {
        let (values, default) = (option.allowed_values(), option.default_value());
        format!("| `{}` | `{}` | {values} | `{default}` | {} |\n", pass.name(), option.name(), option.help())
    })
}

fn check(file: &str, title: &str, contents: &str) {
    let page = format!("# {title}\n\n<!-- Generated from the declarations by `{COMMAND}`. -->\n\n{contents}");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(&path).is_ok_and(|old| old == page), "docs/{file} is stale: run `{COMMAND}`");
}
