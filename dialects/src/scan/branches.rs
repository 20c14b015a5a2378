//! Branches, the assertion, and the terminator that they share with the plain loops.

use std::sync::Arc;

use terrace_core::op::constraint::{ANY, BOOL, INDEX};
use terrace_core::text::{Parser, Printer, Separated};
use terrace_core::{Behavior, Block, Body, Datum, Machine, Op, OpState, Result, Type, ensure, ops};

ops! {
    /// Runs one of two regions, and gives what that yields. `else` may be left out when there are no results.
    If("scan.if") {
        operands { condition: one(BOOL) }
        regions { then: one, otherwise: one }
        results { results: many(ANY) }
        traits { REGION_EFFECTS }
        syntax "%condition -> (types) { ... } else { ... }"
    }

    /// Runs the region at a position, and gives what that yields. The last region is for every other position too.
    Switch("scan.switch") {
        operands { position: one(INDEX) }
        regions { cases: many }
        results { results: many(ANY) }
        traits { REGION_EFFECTS }
        syntax "%position -> (types) case { ... } case { ... } default { ... }"
    }

    /// Ends a branch with its results, a loop's body with the next state, or a loop's test with its outcome.
    Yield("scan.yield") {
        operands { values: many(ANY) }
        traits { TERMINATOR }
        syntax "$attrs$( $values : $type(values))?"
    }

    /// Stops the program with a run-time error unless the condition holds.
    Assert("scan.assert") {
        operands { condition: one(BOOL) }
        attributes { message: Arc<str> }
        syntax "$condition, $message$attrs"
    }
}

impl Behavior for Yield {}

impl Yield {
    /// Checks that a block takes `arguments` and ends in a `scan.yield` of `yielded`.
    pub(crate) fn verify_block(body: &Body, block: Block, arguments: &[Type], yielded: &[Type]) -> Result<()> {
        ensure!(body.types(body.arguments(block)) == arguments, "the region must take ({})", Separated(arguments));
        let terminator = body.terminator(block);
        if body.is::<Self>(terminator) && body.types(body.yielded(block)) == yielded {
            return Ok(());
        }
        Err(body.error(terminator, format!("this region must end in a `scan.yield` of ({})", Separated(yielded))))
    }
}

fn verify_branches(op: Op, body: &Body) -> Result<()> {
    ensure!(!body.blocks(op).is_empty(), "there must be at least one branch");
    let results = body.types(body.results(op));
    body.blocks(op).iter().try_for_each(|&block| Yield::verify_block(body, block, &[], &results))
}

fn parse_results(parser: &mut Parser) -> Result<Vec<Type>> {
    if parser.eat("->") { parser.result_types() } else { Ok(Vec::new()) }
}

/// Writes the selector, the result types and the attributes.
fn print_head(op: Op, printer: &mut Printer) {
    let body = printer.body();
    printer.space();
    printer.values(body.operands(op));
    if !body.results(op).is_empty() {
        printer.text(" -> ");
        printer.result_types(&body.types(body.results(op)));
    }
    printer.keyword_attributes(op);
}

impl Behavior for If {
    fn verify(self, body: &Body) -> Result<()> {
        verify_branches(self.op(), body)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let taken = machine.get(self.condition(body)).scalar().is_true();
        machine.run(if taken { self.then(body) } else { self.otherwise(body) }, Vec::new())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let (location, condition) = (parser.location(), parser.operand()?);
        let (results, extra) = (parse_results(parser)?, parser.keyword_dictionary()?);
        let then = parser.region(Vec::new())?;
        let otherwise = if results.is_empty() && !parser.at("else") {
            let empty = parser.body().new_block(&[]);
            Yield::build(&mut terrace_core::Builder::at_end(parser.body(), empty, location), &[]);
            empty
        } else {
            parser.expect("else")?;
            parser.region(Vec::new())?
        };
        Ok(Self::state(condition, then, otherwise).with_results(results).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        print_head(self.op(), printer);
        printer.space();
        printer.region(self.then(body));
        if !self.results(body).is_empty() || body.ops(self.otherwise(body)).nth(1).is_some() {
            printer.text(" else ");
            printer.region(self.otherwise(body));
        }
    }
}

impl Switch {
    /// The region that runs for a position.
    pub fn case(self, body: &Body, position: i64) -> Block {
        let cases = body.blocks(self.op());
        cases[usize::try_from(position).unwrap_or(usize::MAX).min(cases.len() - 1)]
    }
}

impl Behavior for Switch {
    fn verify(self, body: &Body) -> Result<()> {
        verify_branches(self.op(), body)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        machine.run(self.case(body, machine.get(self.position(body)).int()), Vec::new())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let (position, results, extra) = (parser.operand()?, parse_results(parser)?, parser.keyword_dictionary()?);
        let mut cases = Vec::new();
        while parser.eat("case") {
            cases.push(parser.region(Vec::new())?);
        }
        parser.expect("default")?;
        cases.push(parser.region(Vec::new())?);
        Ok(Self::state(position, &cases).with_results(results).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        print_head(self.op(), printer);
        let cases = self.cases(printer.body());
        for (position, &case) in cases.iter().enumerate() {
            printer.text(if position + 1 < cases.len() { " case " } else { " default " });
            printer.region(case);
        }
    }
}

impl Behavior for Assert {
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        ensure!(machine.get(self.condition(body)).scalar().is_true(), "{}", self.message(body));
        Ok(Vec::new())
    }
}
