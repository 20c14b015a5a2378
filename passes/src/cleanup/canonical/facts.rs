//! What patterns can learn about a value without changing anything. Each search is bounded.

use terrace_core::{Affine, Body, Op, Scalar, Traits, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Reshape};
use terrace_dialects::scan::{self, Channel};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, symbols};

/// How many ops one question may look at. A guard on compile time.
const SEARCH_LIMIT: usize = 32;

/// Whether a type is a scalar, or a tensor of just one.
pub(crate) fn holds_one(ty: Type) -> bool {
    ty.is_scalar() || (ty.is_tensor() && ty.count() == Some(1))
}

/// The left operand of a binary op and the number on its right, if the shapes are certain to agree.
pub(super) fn with_number(body: &Body, op: impl Into<Op>) -> Option<(Value, Scalar)> {
    let &[lhs, rhs] = body.operands(op.into()) else { return None };
    Some((lhs, graph::uniform(body, rhs).filter(|_| same_shape(body, lhs, rhs))?))
}

/// The value that both operands of a binary op are.
pub(super) fn repeated_operand(body: &Body, op: impl Into<Op>) -> Option<Value> {
    let &[lhs, rhs] = body.operands(op.into()) else { return None };
    (lhs == rhs).then_some(lhs)
}

/// Whether two values are certain to have one shape, in their types and at run time.
pub(crate) fn same_shape(body: &Body, a: Value, b: Value) -> bool {
    let rank = body.ty(a).rank();
    rank == body.ty(b).rank() && (0..rank).all(|d| same_size(body, (a, d), (b, d)))
}

/// Whether a dimension of one value is certain to be like a dimension of another.
pub(crate) fn same_size(body: &Body, a: (Value, usize), b: (Value, usize)) -> bool {
    let size = body.ty(a.0).shape()[a.1];
    size == body.ty(b.0).shape()[b.1] && (!size.is_dynamic() || origin(body, a) == origin(body, b))
}

/// The size of a dimension, if it is static or comes from a constant.
pub(crate) fn constant_size(body: &Body, (value, dimension): (Value, usize)) -> Option<i64> {
    body.ty(value).shape()[dimension].get().or_else(|| match origin(body, (value, dimension)) {
        Origin::Expression(size) => size.as_constant(),
        Origin::Dimension(..) => None,
    })
}

#[derive(PartialEq)]
enum Origin {
    Expression(Affine),
    Dimension(Value, usize),
}

/// Where a dynamic size comes from. [`terrace_dialects::shape::size`] sees further, but it makes ops as it goes.
fn origin(body: &Body, (mut value, mut dimension): (Value, usize)) -> Origin {
    for _ in 0..SEARCH_LIMIT {
        if let Some(initial) = initial_state(body, value) {
            value = initial;
            continue;
        }
        let Some(op) = body.definer(value) else { break };
        if graph::function(body, op).is_some() || body.is::<graph::Reverse>(op) || body.is::<graph::Update>(op) {
            value = body.operands(op)[0];
        } else if let Some(transpose) = body.cast::<graph::Transpose>(op) {
            (value, dimension) = (transpose.input(body), transpose.permutation(body)[dimension]);
        } else if let Some(reduce) = body.cast::<graph::Reduce>(op) {
            (value, dimension) = (body.operands(op)[0], reduce.kept_dimensions(body)[dimension]);
        } else if let Some(contract) = body.cast::<graph::Contract>(op) {
            let lhs = [contract.lhs_batch(body), contract.lhs_free(body)].concat();
            (value, dimension) = match lhs.get(dimension) {
                Some(&dimension) => (contract.lhs(body), dimension),
                None => (contract.rhs(body), contract.rhs_free(body)[dimension - lhs.len()]),
            };
        } else if let Some(sizes) = given_sizes(body, op).or_else(|| Some(body.cast::<Empty>(op)?.sizes(body))) {
            let size = index::expand(body, &sizes[dimension]);
            let Some(query) = size.as_value().and_then(|size| body.producer::<graph::Dim>(size)) else {
                return Origin::Expression(size);
            };
            (value, dimension) = (query.source(body), query.dimension(body));
            if let Some(size) = body.ty(value).shape()[dimension].get() {
                return Origin::Expression(size.into());
            }
        } else {
            break;
        }
    }
    let (value, dimension) = symbols::first_namesake(body, value, dimension).unwrap_or((value, dimension));
    Origin::Dimension(value, dimension)
}

/// What a plain loop starts a state with, if the state keeps its shape.
fn initial_state(body: &Body, value: Value) -> Option<Value> {
    let owner = body.definer(value).or_else(|| body.owner(body.scope(value)?))?;
    let is_own = |channel: &Channel| channel.result == value || channel.arguments.contains(&value);
    scan::channels(body, owner)?.into_iter().find(is_own).filter(|channel| !channel.grows(body))?.initial
}

/// The sizes that an op is told to give its result.
pub(crate) fn given_sizes(body: &Body, op: Op) -> Option<Vec<Affine>> {
    (body.cast::<Broadcast>(op).map(|broadcast| broadcast.sizes(body)))
        .or_else(|| Some(body.cast::<Reshape>(op)?.sizes(body)))
        .or_else(|| Some(body.cast::<graph::Slice>(op)?.sizes(body)))
        .or_else(|| Some(body.cast::<graph::Iota>(op)?.sizes(body)))
}

/// The dimensions of a value that do not have the static size 1.
pub(crate) fn long_dimensions(body: &Body, value: Value) -> impl Iterator<Item = usize> + Clone + use<> {
    body.ty(value).shape().iter().enumerate().filter(|&(_, &size)| size != 1).map(|(dimension, _)| dimension)
}

/// Whether a reshape only adds and removes dimensions of size 1, and so cannot fail.
pub(super) fn moves_only_units(body: &Body, reshape: Reshape) -> bool {
    let (input, result) = (reshape.input(body), reshape.result(body));
    let (from, to) = (long_dimensions(body, input), long_dimensions(body, result));
    from.clone().count() == to.clone().count() && from.zip(to).all(|(d, e)| same_size(body, (input, d), (result, e)))
}

/// Whether a broadcast is certain to find the sizes that it needs in its input.
pub(super) fn fits_its_input(body: &Body, broadcast: Broadcast) -> bool {
    let (input, result, dimensions) = (broadcast.input(body), broadcast.result(body), broadcast.dimensions(body));
    long_dimensions(body, input).all(|d| same_size(body, (input, d), (result, dimensions[d])))
}

/// Whether no element of a floating-point value can be -0.
pub(crate) fn is_never_negative_zero(body: &Body, value: Value) -> bool {
    fn search(body: &Body, value: Value, fuel: &mut usize) -> bool {
        let has_fuel = *fuel > 0;
        *fuel = fuel.saturating_sub(usize::from(body.splat_value(value).is_none()));
        passes_on_no_negative_zero(body, value, &mut |source| has_fuel && search(body, source, fuel))
    }
    search(body, value, &mut { SEARCH_LIMIT })
}

/// Whether the op that gives a value gives no -0, if `is_free` tells which of its operands hold none.
pub(crate) fn passes_on_no_negative_zero(body: &Body, value: Value, is_free: &mut dyn FnMut(Value) -> bool) -> bool {
    if let Some(number) = body.splat_value(value) {
        return number != Scalar::float(number.element(), -0.0);
    }
    let Some(op) = body.definer(value) else { return false };
    let operands = body.operands(op);
    if let Some(scatter) = body.cast::<graph::Scatter>(op) {
        let keeps_signs = scatter.adds(body) || (scatter.overwrites(body) && is_free(scatter.updates(body)[0]));
        return keeps_signs && is_free(operands[0]);
    }
    match graph::function(body, op) {
        // A sum is -0 only if both terms are. A constant term answers at once, and sums grow on the left.
        Some(Function::Add) => {
            let is_constant = body.definer(operands[1]).is_some_and(|op| body.has(op, Traits::CONSTANT));
            let first = usize::from(is_constant);
            is_free(operands[first]) || is_free(operands[1 - first])
        }
        Some(Function::Sub) => is_free(operands[0]),
        Some(Function::Mul) => operands[0] == operands[1],
        Some(Function::Abs | Function::Exp | Function::Logistic) => true,
        Some(Function::Convert) => !body.ty(operands[0]).element().is_float(),
        Some(Function::Select) => operands[1..].iter().all(|&choice| is_free(choice)),
        Some(_) => false,
        None if body.is::<graph::Gather>(op) => is_free(operands[0]),
        None => sources(body, op).is_some_and(|sources| sources.iter().all(|&source| is_free(source))),
    }
}

/// The operands from which an op takes its elements, if all that it does is to move them.
pub(super) fn sources(body: &Body, op: Op) -> Option<&[Value]> {
    let moves = body.is::<Broadcast>(op)
        || body.is::<Reshape>(op)
        || body.is::<graph::Transpose>(op)
        || body.is::<graph::Reverse>(op)
        || body.is::<graph::Pad>(op)
        || body.is::<graph::Concatenate>(op)
        || body.is::<graph::Slice>(op)
        || body.is::<graph::Update>(op)
        || body.is::<graph::Extract>(op)
        || body.is::<graph::Insert>(op);
    moves.then(|| &body.operands(op)[..body.operand_range(op, body.info(op).operands.len() - 1).end])
}
