//! Rewrites a sort whose comparator compares a key of each side as a `graph.arg_sort` of those keys, and gathers.
//!
//! ```text
//! %s = graph.sort %x along 0 precedes(%a, %b) {        %keys = key(%x)
//!   graph.compare lt, key(%a), key(%b)             =>  %order = graph.arg_sort %keys first [5]
//! }                                                    %few = graph.gather %x at %order
//! %few = graph.slice %s[0] sizes [5]
//! ```
//!
//! Each key is then computed once, and the runtime sorts integers. If only the first few elements are read, only those
//! are sorted. Several keys that break each other's ties take a sort each, from the last. The checks must be explicit
//! already. NaN comes last under `lt`, which gives it no place.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Block, Body, Builder, Element, Mapping, Op, Result, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::ordering::{least_positions, sort_key};
use terrace_dialects::graph::{self, Broadcast, Function, Gather, Iota, Predicate, Slice, Sort};
use terrace_dialects::shape;

use super::is_unrolled_sort;
use crate::gpu::sorts_on_grid;
use crate::{Options, Pass, Target};

pub(crate) static SORT_BY_KEYS: Pass =
    Pass::on_functions("sort-by-keys", "Rewrites sorts that compare keys as sorts of integers, and gathers", run);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for sort in body.find::<Sort>() {
        if is_unrolled_sort(body, sort) {
            continue;
        }
        let target = options.target();
        if target.is_gpu && !needs_keys_on_gpu(body, sort, target) {
            continue;
        }
        match Comparator::of(body, sort.comparator(body)).and_then(|comparator| comparator.keys()) {
            Some(keys) => rewrite(&mut Builder::before(body, sort), sort, &keys)?,
            None => body.remark(sort, || {
                let algorithm = if target.is_gpu { "bitonic" } else { "merge" };
                format!("this is a {algorithm} sort: its comparator is not a comparison of keys")
            }),
        }
    }
    Ok(())
}

/// Whether a GPU's kernels sort sooner with the keys made beforehand.
fn needs_keys_on_gpu(body: &Body, sort: Sort, target: &Target) -> bool {
    let comparator = sort.comparator(body);
    let is_ready = Key::sole(body, comparator).is_some() || compares_words(body, comparator);
    sorts_on_grid(body, sort, target) && (!is_ready || prefix_read(body, sort).is_some())
}

/// Whether a comparator orders integers, with each input breaking the ties of those before. Equal items are then alike.
pub(crate) fn compares_words(body: &Body, comparator: Block) -> bool {
    let Some(keys) = Comparator::of(body, comparator).and_then(|comparator| comparator.keys()) else { return false };
    let arguments = body.arguments(comparator);
    let is_word = |(key, &argument): (&Key, &Value)| {
        let element = body.ty(argument).element();
        key.value == argument && element.is_integer() && element.bits() > 1
    };
    keys.len() * 2 == arguments.len() && keys.iter().zip(arguments).all(is_word)
}

/// A value in a comparator that follows from the elements at one position, and the direction to sort it in.
pub(crate) struct Key {
    value: Value,
    descending: bool,
}

impl Key {
    /// The key, if a comparator compares only one.
    pub(crate) fn sole(body: &Body, comparator: Block) -> Option<Self> {
        let mut keys = Comparator::of(body, comparator)?.keys()?;
        keys.pop().filter(|_| keys.is_empty())
    }

    pub(crate) fn element(&self, body: &Body) -> Element {
        body.ty(self.value).element()
    }

    /// For the elements at one position, an integer in the order to sort in.
    pub(crate) fn integer(&self, b: &mut Builder, comparator: Block, elements: &[Value]) -> Value {
        let mut mapping = Mapping::default();
        mapping.extend(b.arguments(comparator), &elements.repeat(2));
        let mut ops = b.op_list(comparator);
        ops.pop();
        ops.into_iter().for_each(|op| _ = b.clone_op(op, &mut mapping));
        self.in_order(b, mapping.get(self.value))
    }

    fn in_order(&self, b: &mut Builder, values: Value) -> Value {
        formula(b, [values], |[x]| if self.descending { !sort_key(x) } else { sort_key(x) })
    }
}

/// What a value in a comparator computes, from whichever position.
#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Input(usize),
    Constant(Element, u64),
    Captured(Value),
    Application(Function, Element, Vec<usize>),
}

/// The number of a value's [`Expression`], and whether the value depends on the first position and on the second.
#[derive(Clone, Copy)]
struct Meaning {
    expression: usize,
    reads: [bool; 2],
}

/// A comparator that is made of elementwise ops.
struct Comparator<'a> {
    body: &'a Body,
    precedes: Value,
    expressions: FxHashMap<Expression, usize>,
    meanings: FxHashMap<Value, Meaning>,
}

impl<'a> Comparator<'a> {
    fn of(body: &'a Body, block: Block) -> Option<Self> {
        let precedes = body.yielded(block)[0];
        let mut comparator = Self { body, precedes, expressions: FxHashMap::default(), meanings: FxHashMap::default() };
        let inputs = body.arguments(block).len() / 2;
        for (position, &argument) in body.arguments(block).iter().enumerate() {
            comparator.define(argument, Expression::Input(position % inputs), [position < inputs, position >= inputs]);
        }
        for op in body.ops(block).filter(|&op| body.next(op).is_some()) {
            let &[result] = body.results(op) else { return None };
            let is_plain = |&value: &Value| body.ty(value).is_scalar() && body.ty(value).element() != Element::Index;
            if !body.operands(op).iter().chain([&result]).all(is_plain) {
                return None;
            }
            if body.splat_value(result).is_none() {
                let operands = Vec::from_iter(body.operands(op).iter().map(|&operand| comparator.meaning(operand)));
                let numbers = operands.iter().map(|operand| operand.expression).collect();
                let expression =
                    Expression::Application(graph::function(body, op)?, body.ty(result).element(), numbers);
                comparator.define(result, expression, [0, 1].map(|side| operands.iter().any(|it| it.reads[side])));
            }
        }
        Some(comparator)
    }

    fn define(&mut self, value: Value, expression: Expression, reads: [bool; 2]) -> Meaning {
        let next = self.expressions.len();
        let meaning = Meaning { expression: *self.expressions.entry(expression).or_insert(next), reads };
        self.meanings.insert(value, meaning);
        meaning
    }

    fn meaning(&mut self, value: Value) -> Meaning {
        if let Some(&meaning) = self.meanings.get(&value) {
            return meaning;
        }
        let constant = |number: Scalar| Expression::Constant(number.element(), number.bits());
        self.define(value, self.body.splat_value(value).map_or(Expression::Captured(value), constant), [false; 2])
    }

    /// The keys that it compares, from the most significant.
    fn keys(&self) -> Option<Vec<Key>> {
        let mut keys = Vec::new();
        let mut precedes = self.precedes;
        while let Some((pair, tie_breaker)) = self.with_tie_breaker(precedes) {
            keys.push(self.key(pair)?);
            precedes = tie_breaker;
        }
        keys.push(self.key(self.less(precedes).or_else(|| self.less_with_nan_last(precedes))?)?);
        Some(keys)
    }

    /// The key, if `low` and `high` are the same function of the two positions.
    fn key(&self, [low, high]: [Value; 2]) -> Option<Key> {
        let (of_low, of_high) = (self.meanings.get(&low)?, self.meanings.get(&high)?);
        let descending = match [of_low.reads, of_high.reads] {
            [[true, false], [false, true]] => false,
            [[false, true], [true, false]] => true,
            _ => return None,
        };
        let is_real = !self.body.ty(low).element().is_complex();
        (is_real && of_low.expression == of_high.expression).then_some(Key { value: low, descending })
    }

    /// The two operands of a function, both ways round.
    fn either_way(&self, value: Value, function: Function) -> impl Iterator<Item = [Value; 2]> {
        let orders = match graph::application(self.body, value) {
            Some((found, &[x, y])) if found == function => Some([[x, y], [y, x]]),
            _ => None,
        };
        orders.into_iter().flatten()
    }

    fn tests_equality(&self, condition: Value, pair: [Value; 2]) -> bool {
        self.either_way(condition, Function::Compare(Predicate::Eq)).any(|tested| tested == pair)
    }

    /// Matches `low < high`.
    fn less(&self, condition: Value) -> Option<[Value; 2]> {
        match graph::application(self.body, condition)? {
            (Function::Compare(Predicate::Lt), &[low, high]) => Some([low, high]),
            (Function::Compare(Predicate::Gt), &[high, low]) => Some([low, high]),
            _ => None,
        }
    }

    /// Matches `low == low && !(low >= high)`.
    fn less_with_nan_last(&self, condition: Value) -> Option<[Value; 2]> {
        self.either_way(condition, Function::And).find_map(|[is_number, may_precede]| {
            let (Function::Not, &[follows]) = graph::application(self.body, may_precede)? else { return None };
            let (Function::Compare(Predicate::Ge), &[low, high]) = graph::application(self.body, follows)? else {
                return None;
            };
            self.tests_equality(is_number, [low, low]).then_some([low, high])
        })
    }

    /// Matches `low < high || (low == high && tie_breaker)`.
    fn with_tie_breaker(&self, condition: Value) -> Option<([Value; 2], Value)> {
        self.either_way(condition, Function::Or).find_map(|[less, tied]| {
            let pair = self.less(less)?;
            let [_, tie_breaker] =
                self.either_way(tied, Function::And).find(|&[equal, _]| self.tests_equality(equal, pair))?;
            Some((pair, tie_breaker))
        })
    }
}

fn rewrite(b: &mut Builder, sort: Sort, keys: &[Key]) -> Result<()> {
    let (inputs, dimension) = (sort.inputs(b), sort.dimension(b));
    let length = shape::size(b, inputs[0], dimension);
    let prefix = prefix_read(b, sort).map(Affine::from);
    let tensors = on_tensors(b, sort);

    let mut order: Option<Value> = None;
    for (significance, key) in keys.iter().enumerate().rev() {
        let mut integers = key.in_order(b, tensors[&key.value]);
        if let Some(order) = order {
            integers = Gather::along(b, integers, order, dimension);
        }
        let count = prefix.as_ref().filter(|_| significance == 0).unwrap_or(&length);
        let positions = least_positions(b, integers, dimension, count)?;
        order = Some(order.map_or(positions, |order| Gather::along(b, order, positions, dimension)));
    }
    let order = order.expect("there is a key");

    // The slices that read a prefix take the shorter tensors as they are.
    let sorted = Vec::from_iter(inputs.into_iter().map(|input| match b.producer::<Iota>(input) {
        Some(iota) if iota.dimension(b) == dimension => graph::convert(b, order, b.ty(input).element()),
        _ => Gather::along(b, input, order, dimension),
    }));
    for (result, sorted) in sort.results(b).into_iter().zip(sorted) {
        b.replace_uses(result, sorted);
    }
    b.erase(sort);
    Ok(())
}

/// How many elements at the start of each line are read, if the results are only sliced there.
fn prefix_read(body: &Body, sort: Sort) -> Option<i64> {
    let dimension = sort.dimension(body);
    let end = |user: Op| {
        let slice = body.cast::<Slice>(user).filter(|slice| !slice.clamped(body))?;
        let start = slice.offsets(body)[dimension].as_constant()?;
        let count = slice.sizes(body)[dimension].as_constant()?;
        Some(start + if count == 0 { 0 } else { (count - 1) * slice.strides(body)[dimension] + 1 })
    };
    // With a dynamic length the slices' checks come after the sort.
    body.ty(body.result(sort)).shape()[dimension].get()?;
    let mut users = sort.results(body).into_iter().flat_map(|result| body.users(result));
    users.try_fold(0, |prefix: i64, user| Some(prefix.max(end(user)?)))
}

/// For each value in the comparator, the tensor that has it for each position. Those that are not keys stay unused.
fn on_tensors(b: &mut Builder, sort: Sort) -> FxHashMap<Value, Value> {
    let (block, inputs) = (sort.comparator(b), sort.inputs(b));
    let sizes = shape::sizes(b, inputs[0]);
    let mut tensors = FxHashMap::from_iter(b.arguments(block).iter().copied().zip(inputs.iter().copied().cycle()));
    for op in b.op_list(block) {
        let Some(function) = graph::function(b, op) else { continue };
        let scalars = b.operands(op).to_vec();
        let tensor_for = |scalar: Value| match (tensors.get(&scalar), b.splat_value(scalar)) {
            (Some(&tensor), _) => tensor,
            (None, Some(number)) => graph::filled_like(b, inputs[0], number),
            (None, None) => Broadcast::fill(b, scalar, &sizes),
        };
        let operands = Vec::from_iter(scalars.into_iter().map(tensor_for));
        let ty = b.ty(inputs[0]).with_element(b.ty(b.result(op)).element());
        let tensor = b.compute(function.state(&operands).with_results([ty]))[0];
        tensors.insert(b.result(op), tensor);
    }
    tensors
}
