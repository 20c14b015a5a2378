//! Turns each `buffer.copy` and `buffer.apply` into a nest that loads and stores, so that it is tiled and vectorized like any other.

use terrace_core::{Body, Builder, Result, Value};
use terrace_dialects::buffer::{self, Load, Store};
use terrace_dialects::{graph, shape};

use super::nest;
use crate::{Options, Pass, stages};

pub(crate) static EXPAND_COPIES: Pass =
    Pass::on_functions("expand-copies", "Turns buffer copies into structured ops", run).takes(&stages::BUFFERS);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for copy in body.find::<buffer::Copy>() {
        let (source, target) = (copy.source(body), copy.target(body));
        copy_by_nest(&mut Builder::before(body, copy), source, target);
        body.erase(copy);
    }
    for apply in body.find::<buffer::Apply>() {
        let (buffer, function, count) = (apply.buffer(body), apply.function(body).function(), apply.count(body));
        nest::build(&mut Builder::before(body, apply), &count, |b, index| {
            let argument = Load::element(b, buffer, index);
            let result = graph::apply(b, function, &[argument]);
            Store::build(b, result, buffer, index);
        });
        body.erase(apply);
    }
    Ok(())
}

pub(crate) fn copy_by_nest(b: &mut Builder, source: Value, target: Value) {
    let sizes = shape::sizes(b, source);
    nest::build(b, &sizes, |b, index| {
        let element = Load::element(b, source, index);
        Store::build(b, element, target, index);
    });
}
