//! The plain loops.

use terrace_core::op::constraint::ANY;
use terrace_core::text::{Binding, Parser, Printer};
use terrace_core::{
    Affine, Behavior, Block, Body, Builder, Datum, Element, Machine, Op, OpState, Result, Scalar, Type, Value, ensure,
    ops,
};

use super::Yield;
use crate::shape::{Size, check_rank};
use crate::{buffer, structured};

ops! {
    /// Runs its body for each position from the lower bound up to the upper, and gives the final state.
    For("scan.for") {
        operands { initial: many(ANY) }
        indices { bounds }
        attributes { step: i64 }
        regions { region: one }
        infers { results: many(ANY) }
        traits { REGION_EFFECTS, REPEATS, SAME_TYPES }
        syntax "%i = lower to upper step 1 state(%x = %start : type) { ... }"
    }

    /// Runs its body for as long as its test yields true, and gives the final state. Both regions take the state.
    ///
    /// As in every loop, a state keeps its shape. The exception is one that *grows*: the body yields it straight from a
    /// `structured.resize` or `buffer.resize` of its own.
    While("scan.while") {
        operands { initial: many(ANY) }
        regions { test: one, region: one }
        infers { results: many(ANY) }
        traits { REGION_EFFECTS, REPEATS, MAY_FAIL, SAME_TYPES }
        syntax "state(%x = %start : type) { ... } do(%x) { ... }"
    }

    /// Runs its body for each position from zero up to a count, in any order and on any threads.
    /// No step may touch memory that another writes.
    Parallel("scan.parallel") {
        indices { count }
        regions { region: one }
        traits { REGION_EFFECTS, REPEATS }
        syntax "%i to $only(count)$attributes $region"
    }
}

/// Checks that what a step yields for a state has the type that the step took.
pub(super) fn verify_state(body: &Body, terminator: Op, previous: Value, next: Value) -> Result<()> {
    if body.ty(previous) == body.ty(next) {
        return Ok(());
    }
    Err(body
        .error(terminator, "the state changes type between steps")
        .with_label(&body.value_location(previous), format!("starts as {}", body.ty(previous)))
        .with_label(body.location(terminator), format!("continues as {}", body.ty(next))))
}

/// Checks that a state has kept its run-time shape.
pub(super) fn check_shape(previous: &[i64], next: &[i64]) -> Result<()> {
    ensure!(previous == next, "the state changes shape between steps, from {previous:?} to {next:?}");
    Ok(())
}

/// Checks a body that takes `leading` and then the state, and yields the next state.
fn verify_step(body: &Body, block: Block, leading: &[Type], initial: &[Value]) -> Result<()> {
    let state = body.types(initial);
    for (&previous, &next) in body.arguments(block).iter().skip(leading.len()).zip(body.yielded(block)) {
        verify_state(body, body.terminator(block), previous, next)?;
    }
    Yield::verify_block(body, block, &[leading, &state].concat(), &state)
}

/// Whether `block` is the body of a `scan.while` whose state at `position` grows.
pub(super) fn grows(body: &Body, block: Block, position: usize) -> bool {
    let is_resize = |op| body.is::<structured::Resize>(op) || body.is::<buffer::Resize>(op);
    body.owner(block).is_some_and(|owner| body.is::<While>(owner))
        && body.definer(body.yielded(block)[position]).is_some_and(|op| is_resize(op) && body.parent(op) == Some(block))
}

fn run_step(
    body: &Body,
    machine: &mut dyn Machine,
    block: Block,
    position: Option<i64>,
    state: &[Datum],
) -> Result<Vec<Datum>> {
    let arguments = position.map(|position| Scalar::index(position).into()).into_iter().chain(state.iter().cloned());
    let next = machine.run(block, arguments.collect())?;
    let mut steady = (0..state.len()).filter(|&position| !grows(body, block, position));
    steady.try_for_each(|position| check_shape(state[position].shape(), next[position].shape()))?;
    Ok(next)
}

type Bindings = Vec<(Binding, Type)>;

/// Takes any number of `state(%x = %start : type, ...)`.
fn parse_states(parser: &mut Parser) -> Result<(Bindings, Vec<Value>)> {
    let mut states = Vec::new();
    while parser.eat("state") {
        states.extend(parser.list("(", ")", |parser| {
            let binding = parser.binding()?;
            parser.expect("=")?;
            let initial = parser.operand()?;
            parser.expect(":")?;
            parser.types_of(&[initial])?;
            Ok(((binding, parser.body().ty(initial)), initial))
        })?);
    }
    Ok(states.into_iter().unzip())
}

fn print_states(printer: &mut Printer, arguments: &[Value], initial: &[Value]) {
    if initial.is_empty() {
        return;
    }
    printer.text(" state(");
    printer.separated(arguments.iter().zip(initial), |printer, (&argument, &initial)| {
        printer.value(argument);
        printer.text(" = ");
        printer.value(initial);
        printer.text(format_args!(" : {}", printer.body().ty(initial)));
    });
    printer.text(")");
}

fn print_region(printer: &mut Printer, op: Op, block: Block) {
    printer.keyword_attributes(op);
    printer.space();
    printer.region(block);
}

impl For {
    /// Makes a loop whose body `step` builds from the position and the state. Returns the final state.
    pub fn with(
        b: &mut Builder,
        bounds: [Affine; 2],
        stride: i64,
        initial: &[Value],
        step: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let block = b.region(&[vec![Type::index()], b.types(initial)].concat(), |b, arguments| {
            let next = step(b, arguments[0], &arguments[1..]);
            Yield::build(b, &next);
        });
        Self::build(b, initial, &bounds, stride, block).results(b)
    }

    /// The position, inside its body.
    pub fn position(self, body: &Body) -> Value {
        body.arguments(self.region(body))[0]
    }

    /// How many steps it takes, if its bounds are constant.
    pub fn trip_count(self, body: &Body) -> Option<i64> {
        let bounds = self.bounds(body);
        let distance = bounds[1].as_constant()?.checked_sub(bounds[0].as_constant()?)?;
        Some((distance.max(0) as u64).div_ceil(self.step(body) as u64) as i64)
    }
}

impl Behavior for For {
    fn verify(self, body: &Body) -> Result<()> {
        check_rank("bounds", &self.bounds(body), 2)?;
        ensure!(self.step(body) > 0, "the step must be positive");
        verify_step(body, self.region(body), &[Type::index()], &self.initial(body))
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        Size::SameAs(self.initial(b)[b.position(result)], dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (bounds, initial) = (machine.indices(&self.bounds(body)), machine.get_all(&self.initial(body)));
        let mut positions = (bounds[0]..bounds[1]).step_by(self.step(body) as usize);
        positions
            .try_fold(initial, |state, position| run_step(body, machine, self.region(body), Some(position), &state))
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let position = parser.binding()?;
        parser.expect("=")?;
        let lower = parser.affine()?;
        parser.expect("to")?;
        let upper = parser.affine()?;
        let step: i64 = if parser.eat("step") { parser.integer()? } else { 1 };
        let ((bindings, initial), extra) = (parse_states(parser)?, parser.keyword_dictionary()?);
        let block = parser.region([vec![(position, Type::index())], bindings].concat())?;
        Ok(Self::state(&initial, &[lower, upper], step, block).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.space();
        printer.value(self.position(body));
        for (keyword, bound) in [" = ", " to "].into_iter().zip(self.bounds(body)) {
            printer.text(keyword);
            printer.affine(&bound);
        }
        if self.step(body) != 1 {
            printer.text(format_args!(" step {}", self.step(body)));
        }
        print_states(printer, &body.arguments(self.region(body))[1..], &self.initial(body));
        print_region(printer, self.op(), self.region(body));
    }
}

impl Behavior for While {
    fn verify(self, body: &Body) -> Result<()> {
        Yield::verify_block(body, self.test(body), &body.types(&self.initial(body)), &[Element::I1.into()])?;
        verify_step(body, self.region(body), &[], &self.initial(body))
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        let position = b.position(result);
        if grows(b, self.region(b), position) {
            Size::Unknown
        } else {
            Size::SameAs(self.initial(b)[position], dimension)
        }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let mut state = machine.get_all(&self.initial(body));
        while machine.run(self.test(body), state.clone())?[0].scalar().is_true() {
            state = run_step(body, machine, self.region(body), None, &state)?;
        }
        Ok(state)
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let ((mut bindings, initial), extra) = (parse_states(parser)?, parser.keyword_dictionary()?);
        let test = parser.region(bindings.clone())?;
        parser.expect("do")?;
        if parser.at("(") {
            let names = parser.list("(", ")", Parser::binding)?;
            check_rank("names for the state", &names, initial.len())?;
            bindings = names.into_iter().zip(parser.body().types(&initial)).collect();
        }
        Ok(Self::state(&initial, test, parser.region(bindings)?).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        print_states(printer, body.arguments(self.test(body)), &self.initial(body));
        print_region(printer, self.op(), self.test(body));
        printer.text(" do(");
        printer.values(body.arguments(self.region(body)));
        printer.text(") ");
        printer.region(self.region(body));
    }
}

impl Behavior for Parallel {
    fn verify(self, body: &Body) -> Result<()> {
        check_rank("counts", &self.count(body), 1)?;
        verify_step(body, self.region(body), &[Type::index()], &[])
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let mut positions = 0..machine.indices(&self.count(body))[0];
        positions.try_fold(Vec::new(), |_, position| run_step(body, machine, self.region(body), Some(position), &[]))
    }
}
