//! Compares sizes that may have been asked for more than once.

use terrace_core::{Affine, Body, Value};
use terrace_dialects::{index, shape};

/// Whether two lists of sizes are certain to be equal.
pub(crate) fn equal_sizes(body: &Body, ones: &[Affine], others: &[Affine]) -> bool {
    // The first answer to each question stands for the others.
    let mut answers: Vec<((Value, usize), Value)> = Vec::new();
    let mut first_answer = |term: Value| {
        let Some(question) = shape::queried(body, term) else { return term.into() };
        answers.push((question, term));
        answers.iter().find(|known| known.0 == question).map_or(term, |known| known.1).into()
    };
    let mut normal = |size: &Affine| index::expand(body, size).substitute(&mut first_answer);
    ones.len() == others.len() && ones.iter().zip(others).all(|(one, other)| normal(one) == normal(other))
}
