//! Totals that take in the results of one block of a reduction after another.
//!
//! A sum of floats follows Kahan: it carries the error of its last addition, and takes that from the next term. So the
//! error of the whole is that of one block, however many blocks there are.

use terrace_core::{Body, Builder, Element, Value};
use terrace_dialects::build::formula::{Term, formulas};
use terrace_dialects::graph::{self, Function, float_like};

/// The function of each total. Their *state* is the totals, and then the error of each that is a sum of floats.
#[derive(Clone, Copy)]
pub(crate) struct Totals<'a>(pub(crate) &'a [Function]);

impl Totals<'_> {
    /// Whether blocks would make any of them more accurate.
    pub(crate) fn has_float_sum(self, body: &Body, totals: &[Value]) -> bool {
        self.0.iter().zip(totals).any(|(&function, &total)| is_float_sum(body, function, total))
    }

    /// The state before the first block.
    pub(crate) fn start(self, b: &mut Builder, inits: &[Value]) -> Vec<Value> {
        let mut state = inits.to_vec();
        for (&function, &init) in self.0.iter().zip(inits) {
            if is_float_sum(b, function, init) {
                state.push(float_like(b, init, 0.0));
            }
        }
        state
    }

    /// The values that a block starts from.
    pub(crate) fn identities(self, b: &mut Builder, state: &[Value]) -> Vec<Value> {
        let identity = |(function, &total): (&Function, &Value)| {
            let ty = b.ty(total);
            b.splat(ty, function.identity(ty.element()).expect("the terms may be regrouped"))
        };
        self.0.iter().zip(state).map(identity).collect()
    }

    /// The state after one more block.
    pub(crate) fn add(self, b: &mut Builder, state: &[Value], block: &[Value]) -> Vec<Value> {
        let mut state = state.to_vec();
        let (totals, errors) = state.split_at_mut(self.0.len());
        let mut errors = errors.iter_mut();
        for ((&function, total), &term) in self.0.iter().zip(totals).zip(block) {
            if is_float_sum(b, function, term) {
                let error = errors.next().expect("each sum has an error");
                let next = formulas(b, [*total, *error, term], add_compensated);
                (*total, *error) = (next[0], next[1]);
            } else {
                *total = graph::apply(b, function, &[*total, term]);
            }
        }
        state
    }

    /// The results, from the state after the last block.
    pub(crate) fn finish(self, mut state: Vec<Value>) -> Vec<Value> {
        state.truncate(self.0.len());
        state
    }
}

/// Whether a reduction by a function gives the same bits however its terms are grouped.
pub(crate) fn regroups_exactly(function: Function, element: Element) -> bool {
    !element.is_float() || matches!(function, Function::Min | Function::Max)
}

fn is_float_sum(body: &Body, function: Function, value: Value) -> bool {
    function == Function::Add && body.ty(value).element().is_float()
}

/// The next total, and how much too large that is.
fn add_compensated([total, error, term]: [Term; 3]) -> Vec<Term> {
    let corrected = term - error;
    let next = total + corrected;
    let error = (next - total) - corrected;
    // The error of an infinite total would turn the next one into NaN.
    vec![next, error.only_if(error.finite(), 0.0)]
}
