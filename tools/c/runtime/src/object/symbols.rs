//! Checks the named sizes of a call and the constraints on them, which the code takes for granted.

use std::collections::BTreeSet;
use std::slice;

use terrace_runtime::manifest::{Constraint, Symbol, Term};

use super::Object;
use crate::{Array, Result, Status};

/// It allocates nothing unless it fails.
pub(super) fn check(object: &Object, arguments: &[Array]) -> Result {
    let symbols = &object.manifest.signature.symbols;
    let size = |(argument, dimension): (usize, usize)| arguments[argument].shape[dimension];
    let source = |place: (usize, usize)| {
        format!("{} in dimension {} of {}", size(place), place.1, object.interface.arguments[place.0].description)
    };
    for Symbol { name, places } in symbols {
        if let Some(&other) = places.iter().find(|&&other| size(other) != size(places[0])) {
            let (first, other) = (source(places[0]), source(other));
            return Err(Status::Input.because(format_args!("the size `{name}` is {first}, but {other}")));
        }
    }
    for Constraint { text, terms } in &object.manifest.constraints {
        if evaluate(&mut terms.iter(), &|symbol| size(symbols[symbol].places[0])) != Some(1) {
            let symbol = |term: &Term| if let Term::Symbol(symbol) = *term { Some(symbol) } else { None };
            let mentioned = BTreeSet::from_iter(terms.iter().filter_map(symbol)).into_iter().map(|it| &symbols[it]);
            let values = Vec::from_iter(mentioned.map(|it| format!("`{}` is {}", it.name, source(it.places[0]))));
            let reason = format_args!("the constraint `{text}` does not hold: {}", values.join(", "));
            return Err(Status::Input.because(reason));
        }
    }
    Ok(())
}

/// The value of the next expression, unless it overflows or divides by zero. A comparison gives 1 or 0.
fn evaluate(terms: &mut slice::Iter<Term>, size: &impl Fn(usize) -> i64) -> Option<i128> {
    let operator = match terms.next()? {
        Term::Number(number) => return Some(*number),
        Term::Symbol(symbol) => return Some(size(*symbol).into()),
        Term::Operator(operator) => operator.as_str(),
    };
    let (x, y) = (evaluate(terms, size)?, evaluate(terms, size)?);
    match operator {
        "+" => x.checked_add(y),
        "-" => x.checked_sub(y),
        "*" => x.checked_mul(y),
        "/" => x.checked_div_euclid(y),
        "%" => x.checked_rem_euclid(y),
        "min" => Some(x.min(y)),
        "max" => Some(x.max(y)),
        "==" => Some((x == y).into()),
        "!=" => Some((x != y).into()),
        "<=" => Some((x <= y).into()),
        ">=" => Some((x >= y).into()),
        "<" => Some((x < y).into()),
        ">" => Some((x > y).into()),
        _ => None,
    }
}
