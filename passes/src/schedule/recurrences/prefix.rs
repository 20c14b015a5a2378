//! Solves `x' = A x + b` for all the lanes of a vector, by Hillis and Steele's prefix sum: in each round, a lane's step is
//! composed with the steps that a lane twice as far back has gathered.
//!
//! The product of the `A`s is kept to twice the precision. Its rounding error would otherwise be the same in every block,
//! and so would add up where the recurrence has a long memory.

use terrace_core::{Builder, Element, Scalar, Type, Value};
use terrace_dialects::graph::Function::{self, Abs, Add, Fma, Mul, Or, Sub};
use terrace_dialects::graph::{self, Predicate};
use terrace_dialects::vector;

use super::linear::Linear;
use super::wide::Wide;

/// How many roundings of its terms a state may be from the plain step. An estimate: the prefix sum's own error is seldom
/// over a quarter of that.
pub(crate) const TOLERATED_ROUNDINGS: f64 = 16.0;

/// Builds vectors of one type.
#[derive(Clone, Copy)]
pub(super) struct Vectors(pub(super) Type);

impl Vectors {
    fn lanes(self) -> usize {
        self.0.count().unwrap_or_default() as usize
    }

    fn number(self, b: &mut Builder, value: f64) -> Value {
        b.splat(self.0, Scalar::float(self.0.element(), value))
    }

    /// Moves the lanes up by some distance, and takes the first ones from `fill`.
    fn shift(self, b: &mut Builder, value: Value, distance: usize, fill: Value) -> Value {
        let picks = (0..self.lanes()).map(|lane| if lane < distance { lane } else { self.lanes() + lane - distance });
        vector::Shuffle::build(b, fill, value, picks.collect::<Vec<_>>())
    }

    fn last(self, b: &mut Builder, value: Value) -> Value {
        vector::Extract::build(b, value, [self.lanes() - 1])
    }
}

/// For each state of a group, what the step of each lane makes of the states.
pub(super) struct Steps {
    pub(super) vectors: Vectors,
    pub(super) rows: Vec<Linear>,
}

/// For each state, its values before and after the step of each lane, and the last of those as a scalar.
pub(super) struct Solution {
    pub(super) incoming: Vec<Value>,
    outgoing: Vec<Value>,
    pub(super) after: Vec<Value>,
}

impl Steps {
    pub(super) fn solve(&self, b: &mut Builder, starts: &[Value]) -> Solution {
        let (vectors, states) = (self.vectors, starts.len());
        let (zero, no_term) = (vectors.number(b, 0.0), vectors.number(b, -0.0));
        let mut terms: Vec<_> = self.rows.iter().map(|row| row.0[states].unwrap_or(no_term)).collect();
        let is_one = |b: &Builder, factor: Value| b.splat_value(factor).is_some_and(|factor| factor.to_f64() == 1.0);
        let distances = (0..vectors.lanes().ilog2()).map(|round| 1 << round);
        let spread: Vec<_> = starts.iter().map(|&start| vector::spread(b, start, vectors.0)).collect();
        let (outgoing, after) = match self.rows[0].0[..] {
            [None, _] => (terms.clone(), vec![vectors.last(b, terms[0])]),
            [Some(factor), _] if is_one(b, factor) => {
                let sums = distances.fold(terms[0], |sums, distance| {
                    let earlier = vectors.shift(b, sums, distance, no_term);
                    graph::apply(b, Add, &[earlier, sums])
                });
                let total = vectors.last(b, sums);
                (vec![graph::apply(b, Add, &[spread[0], sums])], vec![graph::apply(b, Add, &[starts[0], total])])
            }
            _ => {
                let widen = |row: &Linear| {
                    Vec::from_iter(row.0[..states].iter().map(|it| Wide { high: it.unwrap_or(zero), low: zero }))
                };
                let mut matrix: Vec<_> = self.rows.iter().map(widen).collect();
                distances.for_each(|distance| self.compose(b, &mut matrix, &mut terms, distance));
                let whole = (0..states).map(|i| evaluate(b, &matrix[i], terms[i], &spread, |_, value| value)).collect();
                // On scalars, the next block need not wait for lanes to move.
                let last = |i: usize| evaluate(b, &matrix[i], terms[i], starts, |b, value| vectors.last(b, value));
                (whole, (0..states).map(last).collect())
            }
        };
        let incoming = outgoing.iter().zip(spread).map(|(&values, start)| vectors.shift(b, values, 1, start)).collect();
        Solution { incoming, outgoing, after }
    }

    /// Composes the step of each lane with that of the lane some distance back.
    fn compose(&self, b: &mut Builder, matrix: &mut Vec<Vec<Wide>>, terms: &mut [Value], distance: usize) {
        let vectors = self.vectors;
        let [zero, one] = [0.0, 1.0].map(|number| vectors.number(b, number));
        let earlier_terms: Vec<_> = terms.iter().map(|&term| vectors.shift(b, term, distance, zero)).collect();
        for (term, row) in terms.iter_mut().zip(&*matrix) {
            *term = row
                .iter()
                .zip(&earlier_terms)
                .fold(*term, |sum, (factor, &earlier)| graph::apply(b, Fma, &[factor.high, earlier, sum]));
        }
        let mut earlier = matrix.clone();
        for (i, j) in (0..terms.len()).flat_map(|i| (0..terms.len()).map(move |j| (i, j))) {
            let Wide { high, low } = matrix[i][j];
            let high = vectors.shift(b, high, distance, if i == j { one } else { zero });
            earlier[i][j] = Wide { high, low: vectors.shift(b, low, distance, zero) };
        }
        let columns: Vec<Vec<_>> = (0..terms.len()).map(|j| earlier.iter().map(|row| row[j]).collect()).collect();
        *matrix =
            matrix.iter().map(|row| columns.iter().map(|column| Wide::dot(b, row, column, None)).collect()).collect();
    }

    /// Whether one state of a solution is close to what `plain` steps make of the incoming states. Without those, it need
    /// only be finite. NaN fails, and so does a step whose terms are all zero, since it has a sign to keep.
    pub(super) fn check(&self, b: &mut Builder, solution: &Solution, place: usize, plain: Option<Value>) -> Value {
        let (vectors, row) = (self.vectors, &self.rows[place].0);
        let less = Function::Compare(Predicate::Lt);
        let Some(plain) = plain else {
            let operands = [
                graph::apply(b, Abs, &[solution.after[place]]),
                b.constant(Scalar::float(vectors.0.element(), f64::INFINITY)),
            ];
            return graph::apply(b, less, &operands);
        };
        let (&term, factors) = row.split_last().expect("it has a constant term");
        if factors.iter().all(Option::is_none) {
            return b.constant(Scalar::from(true));
        }
        let products = factors.iter().zip(&solution.incoming).filter_map(|(factor, &state)| Some([(*factor)?, state]));
        let mut terms: Vec<_> = products.map(|operands| graph::apply(b, Mul, &operands)).collect();
        terms.extend(term);
        let magnitudes: Vec<_> = terms.into_iter().map(|term| graph::apply(b, Abs, &[term])).collect();
        let scale =
            magnitudes.into_iter().reduce(|sum, term| graph::apply(b, Add, &[sum, term])).expect("it has a term");
        let rounding = if vectors.0.element() == Element::F32 { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
        let share = vectors.number(b, TOLERATED_ROUNDINGS * rounding);
        let difference = graph::apply(b, Sub, &[plain, solution.outgoing[place]]);
        let operands = [graph::apply(b, Abs, &[difference]), graph::apply(b, Mul, &[scale, share])];
        let agrees = graph::apply(b, less, &operands);
        let differs = graph::apply(b, Function::Not, &[agrees]);
        let lanes: Vec<_> = (0..vectors.lanes()).map(|lane| vector::Extract::build(b, differs, [lane])).collect();
        let any = lanes.into_iter().reduce(|any, lane| graph::apply(b, Or, &[any, lane])).expect("it has lanes");
        graph::apply(b, Function::Not, &[any])
    }
}

/// `row · states + term`, of what `take` makes of the row and the term. The small parts come first.
fn evaluate(
    b: &mut Builder,
    row: &[Wide],
    term: Value,
    states: &[Value],
    take: impl Fn(&mut Builder, Value) -> Value,
) -> Value {
    let factors = row.iter().map(|factor| factor.low).chain(row.iter().map(|factor| factor.high));
    let term = take(b, term);
    factors.zip(states.iter().cycle()).fold(term, |sum, (factor, &state)| {
        let factor = take(b, factor);
        graph::apply(b, Fma, &[factor, state, sum])
    })
}
