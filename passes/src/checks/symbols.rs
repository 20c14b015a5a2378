//! Asserts that dimensions with equal names have equal sizes, so that generated code is safe whoever calls it.
//!
//! The passes that trace sizes take that for granted and would fold these checks away, so this one comes after them.
//!
//! ```text
//! func.func @f(%a: memref<?xf32> {terrace.dims = ["n"]},         %same = graph.compare eq, %a_size, %b_size : index
//!              %b: memref<?xf32> {terrace.dims = ["n"]})    =>   scan.assert %same, "the size `n` differs ..."
//! ```

use terrace_core::{Affine, Body, Builder, Result};
use terrace_dialects::func::Func;
use terrace_dialects::graph::Predicate;
use terrace_dialects::scan::Assert;
use terrace_dialects::symbols::Symbols;
use terrace_dialects::{buffer, graph, index, shape};

use crate::{Options, Pass};

pub(crate) static CHECK_SYMBOLS: Pass =
    Pass::on_functions("check-symbols", "Asserts that dimensions with equal names have equal sizes", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let (Some(function), Some(entry)) = (Func::of(body), body.entry()) else { return Ok(()) };
    let (symbols, arguments) = (Symbols::of(body, function)?, body.arguments(entry).to_vec());
    let top = shape::first_working_op(body, entry);
    let mut b = Builder::before(body, top);
    for symbol in symbols.symbols() {
        let (first, others) = symbol.places().split_first().expect("a symbol names a dimension");
        for other in others {
            let location = b.value_location(arguments[other.0]);
            let b = &mut b.located(location);
            let [lhs, rhs] = [first, other].map(|&(position, dimension)| -> Affine {
                match b.ty(arguments[position]).is_memref() {
                    true => buffer::Dim::build(b, arguments[position], dimension).into(),
                    false => graph::Dim::build(b, arguments[position], dimension).into(),
                }
            });
            let same = index::compare(b, Predicate::Eq, &lhs, &rhs);
            let message = format!("the size `{}` differs between arguments {} and {}", symbol.name(), first.0, other.0);
            Assert::build(b, same, message.as_str());
        }
    }
    Ok(())
}
