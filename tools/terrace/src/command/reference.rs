//! Reference pages in Markdown, from the declarations of dialects and passes.

use terrace_core::op::{Arity, Field};
use terrace_core::{Context, Declaration, OpInfo};
use terrace_passes::Pass;

const NOTATION: &str = "\
In an op's syntax, `$name` is a field, `$type(name)` the types of a field,
`$signature` all operand and result types, `$attrs` a dictionary of further attributes, and `$(...)?` an
optional part. Every op can be written in MLIR's generic form too. An *index list* holds affine expressions
of `index` values, such as `[%i * 2 + 1, 0]`.
";

/// A section for each dialect whose name is `wanted`, with its types, attributes and ops. Several get a table of contents.
pub fn dialects(context: &Context, wanted: impl Fn(&str) -> bool) -> String {
    let dialects: Vec<_> = context.dialects().iter().filter(|dialect| wanted(dialect.name())).collect();
    let mut page = String::from(NOTATION);
    if dialects.len() > 1 {
        page += "\n| Dialect | What it is for |\n|---|---|\n";
        page.extend(dialects.iter().map(|it| format!("| [`{0}`](#{0}) | {1} |\n", it.name(), it.summary())));
    }
    for dialect in dialects {
        let name = dialect.name();
        page += &format!("\n## {name}\n\n{}.\n", dialect.summary());
        page.extend(context.declarations().iter().filter(|it| it.dialect() == name).map(describe_declaration));
        page.extend(context.ops().into_iter().filter(|op| op.dialect() == name).map(describe_op));
    }
    page
}

/// A table of passes, with their stages and a section for their options if they declare any.
pub fn passes(passes: &[&Pass]) -> String {
    let stages = |pass: &Pass| [pass.input_stage(), pass.output_stage()];
    let has_stages = passes.iter().any(|pass| stages(pass).iter().any(Option::is_some));
    let mut page = String::from(match has_stages {
        true => "| Pass | Runs on | Takes | Leaves | What it does |\n|---|---|---|---|---|\n",
        false => "| Pass | Runs on | What it does |\n|---|---|---|\n",
    });
    for pass in passes {
        let scope = if pass.runs_on_functions() { "functions" } else { "the module" };
        page += &format!("| `{}` | {scope} |", pass.name());
        if has_stages {
            page.extend(stages(pass).map(|stage| format!(" {} |", stage.map_or("", |stage| stage.name))));
        }
        page += &format!(" {} |\n", pass.summary());
    }
    if passes.iter().any(|pass| !pass.options().is_empty()) {
        page += "\n## Options\n\n| Pass | Option | Values | Default | What it does |\n|---|---|---|---|---|\n";
        page.extend(passes.iter().copied().flat_map(describe_options));
    }
    page
}

fn describe_declaration(declaration: &Declaration) -> String {
    format!("\n### `{}{}`\n\n{}\n", declaration.name(), declaration.syntax(), declaration.doc())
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
