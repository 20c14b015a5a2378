//! `scan` becomes `scf`, and an assertion `cf.assert`.

use terrace_core::text::{Quoted, Separated, SymbolName};
use terrace_core::{Block, Op, Value};
use terrace_dialects::func::Call;
use terrace_dialects::scan::{Assert, For, If, Switch, While};

use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn control(&mut self, op: Op) -> Option<()> {
        let body = self.body;
        let (operands, results) = (body.operands(op), body.results(op));
        let (names, types) = (self.names(operands), self.types(results));
        let arrow = if results.is_empty() { "" } else { "->" };
        let text = if let Some(counted) = body.cast::<For>(op) {
            let (bounds, block) = (counted.bounds(body), counted.region(body));
            let [lower, upper, step] = [&bounds[0], &bounds[1], &counted.step(body).into()].map(|it| self.index(it));
            let (position, states) = body.arguments(block).split_at(1);
            let (position, states) = (self.bind_new(position).remove(0), self.states(states, &counted.initial(body)));
            let states = if results.is_empty() { String::new() } else { format!("iter_args({states}) -> ({types})") };
            format!("scf.for {position} = {lower} to {upper} step {step} {states} {{\n{}}}", self.work(block))
        } else if let Some(open) = body.cast::<While>(op) {
            let (test, block) = (open.test(body), open.region(body));
            let states = self.states(body.arguments(test), operands);
            let before = self.lines(|w| {
                let goes_on = w.block(test);
                w.end("scf.condition", &[goes_on, body.arguments(test)].concat());
            });
            let names = self.bind_new(body.arguments(block));
            let arguments = names.iter().zip(results).map(|(x, &result)| format!("{x}: {}", self.ty(result)));
            let after = format!("^step({}):\n", Separated(arguments)) + &self.work(block);
            format!("scf.while ({states}) : ({types}) -> ({types}) {{\n{before}}} do {{\n{after}}}")
        } else if let Some(branch) = body.cast::<If>(op) {
            let [then, otherwise] = [branch.then(body), branch.otherwise(body)].map(|block| self.work(block));
            format!("scf.if {names} -> ({types}) {{\n{then}}} else {{\n{otherwise}}}")
        } else if body.is::<Switch>(op) {
            let (&last, cases) = body.blocks(op).split_last()?;
            let cases = cases.iter().enumerate().map(|(n, &case)| format!("case {n} {{\n{}}} ", self.work(case)));
            let cases = String::from_iter(cases);
            format!("scf.index_switch {names} {arrow} {types} {cases}default {{\n{}}}", self.work(last))
        } else if let Some(assertion) = body.cast::<Assert>(op) {
            format!("cf.assert {names}, {}", Quoted(assertion.message(body).as_bytes()))
        } else {
            let passes_buffers = operands.iter().chain(results).any(|&value| body.ty(value).is_memref());
            let callee = body.cast::<Call>(op).filter(|_| !passes_buffers)?.callee(body);
            format!("func.call {}({names}) : ({}) -> ({types})", SymbolName(&callee), self.types(operands))
        };
        self.define(results, text)
    }

    /// `%x = %start, ...`
    fn states(&mut self, arguments: &[Value], initial: &[Value]) -> String {
        let names = self.bind_new(arguments);
        Separated(names.iter().zip(initial).map(|(x, &start)| format!("{x} = {}", self.name(start)))).to_string()
    }

    fn work(&mut self, block: Block) -> String {
        self.lines(|w| {
            let yielded = w.block(block);
            w.end("scf.yield", yielded);
        })
    }
}
