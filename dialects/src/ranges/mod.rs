//! Decides comparisons of indices at compile time, where it can.
//!
//! Every integer has an interval, which is exact arithmetic as long as nothing can wrap. To compare two expressions,
//! the positions of loops in their difference are first replaced by their worst bounds, which proves `%i < %n` inside
//! `scan.for %i = 0 to %n` whatever `%n` is.

mod sizes;

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Element, Scalar, Type, Value};

use self::sizes::queried;
pub use self::sizes::{Sizes, after_definition};
use crate::graph::{self, Function};
use crate::scan::{For, Scan};
use crate::structured::Generate;

/// How many ops, or loops, deep the analysis looks.
const DEPTH: usize = 12;

/// The least and the greatest value of an integer.
#[derive(Clone, Copy)]
struct Interval {
    least: i128,
    most: i128,
}

impl Interval {
    fn new(least: impl Into<i128>, most: impl Into<i128>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    fn of_type(element: Element) -> Self {
        Self::new(Scalar::lowest(element).to_i128(), Scalar::highest(element).to_i128())
    }

    /// The interval of a function that is monotonic in each of its operands.
    fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let corners = [self.least, self.most].map(|x| [other.least, other.most].map(|y| function(x, y)));
        let corners = corners.as_flattened().iter().copied();
        Self::new(corners.clone().fold(i128::MAX, i128::min), corners.fold(i128::MIN, i128::max))
    }

    /// Itself, if its values do not wrap in this type.
    fn within(self, element: Element) -> Option<Self> {
        let all = Self::of_type(element);
        (all.least <= self.least && self.most <= all.most).then_some(self)
    }
}

/// What is known so far of the sizes and integers of one function.
#[derive(Default)]
pub struct Ranges {
    /// The one form of each size.
    pub sizes: Sizes,
    intervals: FxHashMap<Value, Interval>,
}

impl Ranges {
    /// Whether `rhs` is certain to exceed `lhs` by at least `margin`. Both are normalized.
    pub fn proves(&mut self, body: &mut Body, lhs: &Affine, rhs: &Affine, margin: i64) -> bool {
        if lhs == rhs {
            return margin <= 0;
        }
        let is_exact = [lhs, rhs].iter().all(|side| self.exact(body, side, DEPTH).is_some());
        let mut difference = checked_add(rhs, lhs, -1).filter(|_| is_exact);
        for _ in 0..DEPTH {
            let Some(current) = difference else { break };
            if self.exact(body, &current, DEPTH).is_some_and(|interval| interval.least >= margin.into()) {
                return true;
            }
            difference = self.without_position(body, &current);
        }
        false
    }

    /// A lower bound of an expression, in which the position of its innermost loop is replaced by a bound.
    fn without_position(&mut self, body: &mut Body, expression: &Affine) -> Option<Affine> {
        let depth = |position: Value| Some(body.ancestors(body.owner(body.scope(position)?)?).count());
        let positions = expression.terms().iter().filter_map(|&term| Some((term, loop_bounds(body, term.0)?)));
        let ((position, coefficient), [lower, upper]) = positions.max_by_key(|(term, _)| depth(term.0))?;
        let bound = self.sizes.normalize(body, if coefficient > 0 { &lower } else { &upper });
        self.exact(body, &bound, DEPTH)?;
        let worst = checked_add(&bound, &i64::from(coefficient < 0).into(), -1)?;
        checked_add(&(expression.clone() - Affine::from(position) * coefficient), &worst, coefficient)
    }

    /// The interval of an expression, unless it may wrap.
    fn exact(&mut self, body: &Body, expression: &Affine, depth: usize) -> Option<Interval> {
        let mut sum = Interval::new(expression.constant(), expression.constant());
        for &(term, factor) in expression.terms() {
            let scaled = self.interval(body, term, depth).combine(Interval::new(factor, factor), |x, y| x * y);
            sum = sum.combine(scaled.within(Element::Index)?, |x, y| x + y);
        }
        sum.within(Element::Index)
    }

    fn interval(&mut self, body: &Body, value: Value, depth: usize) -> Interval {
        if let Some(&known) = self.intervals.get(&value) {
            return known;
        }
        let element = body.ty(value).element();
        let derived = depth.checked_sub(1).and_then(|depth| self.derive(body, value, depth)?.within(element));
        let interval = derived.unwrap_or_else(|| Interval::of_type(element));
        self.intervals.insert(value, interval);
        interval
    }

    fn derive(&mut self, body: &Body, value: Value, depth: usize) -> Option<Interval> {
        if let Some(constant) = body.splat_value(value) {
            return Some(Interval::new(constant.to_i128(), constant.to_i128()));
        }
        if let Some((source, _)) = queried(body, value) {
            let others: i64 = body.ty(source).shape().iter().filter_map(|size| Some(size.get()?.max(1))).product();
            return Some(Interval::new(0, Type::MAX_ELEMENTS / others));
        }
        if let Some(bounds) = loop_bounds(body, value) {
            let [lower, upper] = bounds.map(|bound| self.exact(body, &bound, depth));
            let any = Interval::of_type(Element::Index);
            let least = lower.unwrap_or(any).least;
            return Some(Interval::new(least, least.max(upper.unwrap_or(any).most - 1)));
        }

        let (function, operands) = graph::application(body, value)?;
        let operands = &operands[usize::from(function == Function::Select)..];
        if body.ty(operands[0]).element().is_float() {
            return None;
        }
        let [x, y] = [operands[0], operands[operands.len() - 1]].map(|operand| self.interval(body, operand, depth));
        Some(match function {
            Function::Convert => x,
            Function::Add => x.combine(y, |x, y| x + y),
            Function::Sub => x.combine(y, |x, y| x - y),
            Function::Mul => x.combine(y, i128::saturating_mul),
            Function::Min => x.combine(y, i128::min),
            Function::Max => x.combine(y, i128::max),
            Function::Div if y.least > 0 => x.combine(y, |x, y| x / y),
            Function::Rem if y.least > 0 && x.least >= 0 => Interval::new(0, y.most - 1),
            Function::And if y.least >= 0 => Interval::new(0, y.most),
            Function::Select => Interval::new(x.least.min(y.least), x.most.max(y.most)),
            _ => return None,
        })
    }
}

/// For the position of a loop, its first value and one that it stays below.
fn loop_bounds(body: &Body, position: Value) -> Option<[Affine; 2]> {
    let block = body.scope(position).filter(|_| body.definer(position).is_none())?;
    let (owner, number) = (body.owner(block)?, body.position(position));
    if let Some(generate) = body.cast::<Generate>(owner).filter(|generate| generate.region(body) == block) {
        return Some([0.into(), generate.sizes(body).swap_remove(number)]);
    }
    if let Some(scan) = body.cast::<Scan>(owner).filter(|_| number == 0) {
        return Some([0.into(), scan.steps(body).pop().unwrap_or(i64::MAX.into())]);
    }
    let counted = body.cast::<For>(owner).filter(|_| number == 0)?;
    let [lower, upper] = counted.bounds(body).try_into().ok()?;
    let after_last = counted.trip_count(body).map(|steps| lower.clone() + (steps - 1) * counted.step(body) + 1);
    Some([lower, after_last.unwrap_or(upper)])
}

/// `base + other * factor`, unless one of its numbers may wrap.
fn checked_add(base: &Affine, other: &Affine, factor: i64) -> Option<Affine> {
    let is_exact = |a: i64, b: i64| b.checked_mul(factor).and_then(|scaled| scaled.checked_add(a)).is_some();
    let terms_are_exact =
        other.terms().iter().all(|&(term, coefficient)| is_exact(base.coefficient(term), coefficient));
    (terms_are_exact && is_exact(base.constant(), other.constant())).then(|| base.clone() + other.clone() * factor)
}
