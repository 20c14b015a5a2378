//! Arithmetic on sizes that also uses what has been asserted of them.
//!
//! PyTensor guards each slice and loop with minima and comparisons. Those must cancel, or a scan would keep traces of
//! which only the last row is read. So a question that the range analysis leaves open is put to it again, for each
//! operand of a minimum or maximum, and less each asserted difference.

use terrace_core::{Affine, Body, Builder, Element, Type, Value};
use terrace_dialects::build::{known, sizes};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::ranges::{Interval, Ranges};

/// How many minima and maxima one question looks into. Each doubles its work.
const CASE_DEPTH: usize = 4;
/// An expression with a greater number in it is no size, and may have wrapped around.
const LARGEST_NUMBER: u64 = 1 << 48;

/// The expressions that are not negative in the rest of a region.
#[derive(Clone, Default)]
pub(super) struct Facts(Vec<Affine>);

impl Facts {
    /// Notes what follows from an `i1` that has been asserted.
    pub(super) fn assume(&mut self, body: &Body, flag: Value) {
        let Some((Function::Compare(predicate), &[lhs, rhs])) = graph::application(body, flag) else { return };
        if body.ty(lhs) != Type::index() {
            return;
        }
        let [lhs, rhs] = [lhs, rhs].map(|side| index::expand(body, &side.into()));
        let room = rhs.clone() - &lhs;
        match predicate {
            _ if !is_moderate(&lhs) || !is_moderate(&rhs) => {}
            Predicate::Lt => self.0.push(room - 1),
            Predicate::Le => self.0.push(room),
            Predicate::Gt => self.0.push(room * -1 - 1),
            Predicate::Ge => self.0.push(room * -1),
            Predicate::Eq => self.0.extend([room.clone() * -1, room]),
            _ => {}
        }
    }

    /// A function of sizes. A comparison gives 0 or 1.
    pub(super) fn apply(&self, b: &mut Builder, function: Function, operands: &[Affine]) -> Option<Affine> {
        Some(match (function, operands) {
            (Function::Add, [x, y]) => x.clone() + y,
            (Function::Mul, [x, y]) if x.terms().is_empty() || y.terms().is_empty() => index::mul(b, x, y),
            (Function::Mul, [x, y]) => sizes::mul(b, x, y),
            (Function::Div, [x, y]) => sizes::div(b, x, y),
            (Function::Min, [low, high] | [high, low]) if self.proves(b, low, high, 0) => low.clone(),
            (Function::Max, [low, high] | [high, low]) if self.proves(b, low, high, 0) => high.clone(),
            (Function::Min, [x, y]) => sizes::min(b, x, y),
            (Function::Max, [x, y]) => sizes::max(b, x, y),
            (Function::Compare(predicate), [x, y]) if let Some(holds) = self.decide(b, predicate, x, y) => {
                i64::from(holds).into()
            }
            (Function::Compare(predicate), [x, y]) => {
                let flag = sizes::compare(b, predicate, x, y);
                sizes::of_scalar(b, flag)
            }
            (Function::Select, [truth, x, y]) => {
                let flag = to_scalar(b, truth, Element::I1);
                sizes::select(b, flag, x, y)
            }
            _ => return None,
        })
    }

    /// A function of scalars, which are sizes if they are `i64`.
    pub(super) fn compute(&self, b: &mut Builder, function: Function, operands: &[Value], result: Element) -> Value {
        if b.ty(operands[operands.len() - 1]).element() == Element::I64 {
            let sizes: Vec<_> = operands.iter().map(|&operand| sizes::of_scalar(b, operand)).collect();
            if let Some(size) = self.apply(b, function, &sizes) {
                return to_scalar(b, &size, result);
            }
        }
        known::compute(b, function, operands, result)
    }

    fn decide(&self, body: &Body, predicate: Predicate, lhs: &Affine, rhs: &Affine) -> Option<bool> {
        let least_sign =
            |low, high| [0, 1].into_iter().take_while(|&margin| self.proves(body, low, high, margin)).last();
        let sign_of_excess = Interval::new(least_sign(rhs, lhs).unwrap_or(-1), -least_sign(lhs, rhs).unwrap_or(-1));
        sign_of_excess.compare(predicate, Interval::point(0))
    }

    /// Whether `rhs` is certain to exceed `lhs` by at least `margin`.
    fn proves(&self, body: &Body, lhs: &Affine, rhs: &Affine, margin: i64) -> bool {
        let ranges = &mut Ranges::default();
        self.is_exact(body, ranges, lhs)
            && self.is_exact(body, ranges, rhs)
            && self.is_not_negative(body, ranges, &(rhs.clone() - lhs - margin), CASE_DEPTH)
    }

    /// Whether an expression does not wrap around. That is taken on trust if it has a term that has been checked.
    fn is_exact(&self, body: &Body, ranges: &mut Ranges, size: &Affine) -> bool {
        let is_checked = |&(term, _): &(Value, i64)| self.0.iter().any(|fact| fact.coefficient(term) != 0);
        is_moderate(size) && (ranges.of_sum(body, size).fits(Element::Index) || size.terms().iter().any(is_checked))
    }

    fn is_not_negative(&self, body: &Body, ranges: &mut Ranges, size: &Affine, depth: usize) -> bool {
        let is_relevant = |fact: &&Affine| fact.terms().iter().all(|term| size.coefficient(term.0) != 0);
        let rests = self.0.iter().filter(is_relevant).map(|fact| size.clone() - fact);
        if std::iter::once(size.clone()).chain(rests).any(|rest| ranges.of_sum(body, &rest).least >= 0) {
            return true;
        }
        // A term that is the lesser of two cases needs both. Taking those first lets the others choose in each case.
        let extremes = size.terms().iter().filter_map(|&(term, coefficient)| match graph::application(body, term)? {
            (Function::Min, &[x, y]) => Some((coefficient > 0, term, [x, y])),
            (Function::Max, &[x, y]) => Some((coefficient < 0, term, [x, y])),
            _ => None,
        });
        let Some((needs_both, extreme, [first, second])) = extremes.max().filter(|_| depth > 0) else { return false };
        let mut holds_for = |operand: Value| {
            let operand = index::expand(body, &operand.into());
            let case = size.substitute(|term| if term == extreme { operand.clone() } else { term.into() });
            self.is_exact(body, ranges, &operand) && self.is_not_negative(body, ranges, &case, depth - 1)
        };
        if needs_both { holds_for(first) && holds_for(second) } else { holds_for(first) || holds_for(second) }
    }
}

fn is_moderate(size: &Affine) -> bool {
    let mut numbers = size.terms().iter().map(|term| term.1).chain([size.constant()]);
    numbers.all(|number| number.unsigned_abs() <= LARGEST_NUMBER)
}

/// A size as a scalar of any type. A truth becomes the `i1` that it was made from.
pub(super) fn to_scalar(b: &mut Builder, size: &Affine, element: Element) -> Value {
    match size.as_value().and_then(|value| graph::application(b, value)) {
        Some((Function::Convert, &[flag])) if element == Element::I1 && b.ty(flag) == element.into() => flag,
        _ => sizes::to_scalar(b, size, element),
    }
}
