//! Adds any elementwise function of sparse tensors only at their places, for `add-into-windows`.
//!
//! A step of gradient descent on a few rows of a table is such a sum:
//!
//! ```text
//! %d = graph.scatter %zeros at %i with %y        %d = graph.scatter %zeros at %i with %y
//! %w1 = graph.sub %w, %rate * %d           =>    %w1 = graph.scatter %w at %i with %w[%i] - %rate * %d[%i]
//! ```
//!
//! Away from the places every element of the term is one number, its *background*. If that is not a constant, the step
//! tests whether adding it changes anything. `order-updates` then makes `%d` in a buffer of zeros that the loop keeps.

use terrace_core::{Body, Builder, Element, Op, Scalar, Value};
use terrace_dialects::build::formula::{Operand, formula};
use terrace_dialects::graph::{self, Add, Broadcast, Extract, Function, Select};

use super::place::{Place, previous_version, read_through};
use super::{MOST_UPDATES, is_in_loop, is_large, zeros};
use crate::support::{reapply_to, repeated_like, when};

/// The positions at which a function takes an operand that it only adds something to.
fn accumulator_positions(function: Function) -> &'static [usize] {
    match function {
        Function::Add => &[0, 1],
        Function::Sub => &[0],
        Function::Fma => &[2],
        _ => &[],
    }
}

/// Narrows an op if it can. Adds to `of_zeros` any addition of zeros that this leaves.
pub(super) fn narrow(body: &mut Body, op: Op, of_zeros: &mut Vec<Add>) {
    let Some(function) = graph::function(body, op).filter(|_| is_large(body, body.result(op))) else { return };
    for &position in accumulator_positions(function).iter().filter(|_| is_in_loop(body, op)).collect::<Vec<_>>() {
        let mut term = Term::default();
        let mut others = body.operands(op).iter().enumerate().filter(|&(other, _)| other != position);
        if others.all(|(_, &operand)| term.take_in(body, operand))
            && !term.updates.is_empty()
            && let Some(rest) = term.add_background(&mut Builder::before(body, op), op, position, of_zeros)
        {
            return term.add_at_places(&mut Builder::before(body, op), op, position, rest);
        }
    }
}

/// An elementwise function of repeated numbers, and of zeros with small updates.
#[derive(Default)]
struct Term {
    /// The elementwise ops, each after those that it uses.
    ops: Vec<Op>,
    updates: Vec<Op>,
    visits: usize,
}

/// The updates that lead from zeros to a value, the last first, and those zeros.
fn updates_of_zeros(body: &Body, value: Value) -> Option<(Vec<Op>, Value)> {
    let mut history =
        Vec::from_iter(std::iter::successors(Some(value), |&it| previous_version(body, it)).take(MOST_UPDATES));
    let start = history.pop().filter(|&start| zeros::is_zeros(body, start))?;
    Some((history.into_iter().filter_map(|version| body.definer(version)).collect(), start))
}

/// What a broadcast of a single number repeats.
fn repeated_number(body: &Body, value: Value) -> Option<Value> {
    body.producer::<Broadcast>(value).map(|broadcast| broadcast.input(body)).filter(|&it| body.ty(it).rank() == 0)
}

impl Term {
    /// Returns whether a value has a background.
    fn take_in(&mut self, body: &Body, value: Value) -> bool {
        self.visits += 1;
        if let Some((updates, _)) = updates_of_zeros(body, value) {
            self.updates.extend(updates);
            return true;
        } else if graph::uniform(body, value).is_some() || repeated_number(body, value).is_some() {
            return true;
        }
        let is_elementwise = |&op: &Op| graph::function(body, op).is_some() && self.visits < MOST_UPDATES;
        let Some(op) = body.definer(value).filter(is_elementwise) else { return false };
        // Any mask will do between two sides with one background.
        let skipped = usize::from(body.is::<Select>(op));
        let has_background = body.operands(op)[skipped..].iter().all(|&operand| self.take_in(body, operand));
        self.ops.push(op);
        has_background
    }

    /// The background of a value that has been taken in, as a scalar.
    fn background(b: &mut Builder, value: Value) -> Option<Value> {
        let plain = updates_of_zeros(b, value).map_or(value, |(_, zeros)| zeros);
        if let Some(number) = graph::uniform(b, plain) {
            return Some(b.constant(number));
        } else if let Some(number) = repeated_number(b, value) {
            return Some(if b.ty(number).is_scalar() { number } else { Extract::build(b, number, &[]) });
        }
        let op = b.definer(value)?;
        let skipped = usize::from(b.is::<Select>(op));
        let operands = b.operands(op)[skipped..].to_vec();
        let operands: Vec<_> = operands.into_iter().map(|it| Self::background(b, it)).collect::<Option<_>>()?;
        if b.is::<Select>(op) {
            (operands[0] == operands[1]).then_some(operands[0])
        } else {
            Some(on_scalars(b, op, &operands))
        }
    }

    /// What `op` gives away from the places, unless its background is certain not to be zero.
    fn add_background(&self, b: &mut Builder, op: Op, position: usize, of_zeros: &mut Vec<Add>) -> Option<Value> {
        let operands = b.operands(op).to_vec();
        let (whole, element) = (operands[position], b.ty(operands[position]).element());
        let background = |(other, &it)| if other == position { Some(it) } else { Self::background(b, it) };
        let mut scalars: Vec<_> = operands.iter().enumerate().map(background).collect::<Option<_>>()?;
        // What leaves both zeros as they are leaves every number so.
        let signed_zeros = [0.0, -0.0].map(|zero| Scalar::float(element, zero));
        let sums = signed_zeros.map(|zero| {
            scalars[position] = b.constant(zero);
            on_scalars(b, op, &scalars)
        });
        let known = sums.map(|sum| b.splat_value(sum));
        if known == signed_zeros.map(Some) {
            return Some(whole);
        } else if known == [Some(signed_zeros[0]); 2] {
            let zeros = repeated_like(b, sums[0], whole);
            let rest = Add::build(b, whole, zeros);
            of_zeros.extend(b.producer::<Add>(rest));
            return Some(rest);
        } else if known[0].is_some() {
            return None;
        }
        let changes = formula(b, sums, |[positive, negative]| match element.is_float() {
            true => positive.bits().ne(0) | negative.bits().ne((-0.0).beside(negative).bits()),
            false => positive.ne(0),
        });
        let add_everywhere = |b: &mut Builder| {
            let spread = |(other, &it)| if other == position { whole } else { repeated_like(b, it, whole) };
            let tensors: Vec<_> = scalars.iter().enumerate().map(spread).collect();
            vec![reapply_to(b, op, &tensors)]
        };
        Some(when(b, Some(changes), &[whole], add_everywhere)[0])
    }

    /// Replaces `op` by `rest`, with what `op` gives at each place.
    fn add_at_places(&self, b: &mut Builder, op: Op, position: usize, rest: Value) {
        // The old elements are read before the background is added.
        let first = b.definer(rest).filter(|_| rest != b.operands(op)[position]).unwrap_or(op);
        let early = &mut b.moved_before(first);
        let places = Place::of_each(early, &self.updates);
        let parts = self.read(early, &places, early.result(op), op);
        let sum = places.iter().zip(parts).fold(rest, |sum, (place, part)| place.write(b, sum, part));
        b.replace(op, [sum]);
        b.erase_dead(&self.ops);
    }

    /// The elements of a value at each place. The reads of one version come together.
    fn read(&self, b: &mut Builder, places: &[Place], value: Value, sum: Op) -> Vec<Value> {
        let Some(op) = b.definer(value).filter(|op| *op == sum || self.ops.contains(op)) else {
            let read = |place: &Place| match b.ty(value).element() {
                Element::I1 => read_through(b, value, &|b, it| place.read(b, it)),
                _ => place.read(b, value),
            };
            return places.iter().map(read).collect();
        };
        let operands: Vec<_> = b.operands(op).to_vec().into_iter().map(|it| self.read(b, places, it, sum)).collect();
        (0..places.len()).map(|at| reapply_to(b, op, &Vec::from_iter(operands.iter().map(|parts| parts[at])))).collect()
    }
}

/// What an elementwise op gives for some scalars, as a constant if they are.
fn on_scalars(b: &mut Builder, op: Op, scalars: &[Value]) -> Value {
    let numbers: Option<Vec<_>> = scalars.iter().map(|&scalar| b.splat_value(scalar)).collect();
    match numbers.zip(graph::function(b, op)) {
        Some((numbers, function)) => {
            let number = function.evaluate(&numbers, b.ty(b.result(op)).element());
            b.constant(number)
        }
        None => reapply_to(b, op, scalars),
    }
}
