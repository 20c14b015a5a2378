//! The interface for doing an op's work for many steps at once, along a new leading dimension.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Context, Mapping, Op, OpType, Traits, Type, Value};
use terrace_dialects::graph::{
    Broadcast, Cholesky, Concatenate, Contract, Decomposition, Extract, Fft, Lu, Pad, Reduce, Reshape, Reverse, Slice,
    Transpose, TriangularSolve,
};
use terrace_dialects::{index, shape};

use crate::loops::rows::{self, prepend};
use crate::support::Factor;

/// An interface: how to compute an op's results for a whole stack of operands.
///
/// It is used only on ops that are speculatable and have static types. An op with the trait `ELEMENTWISE` needs none.
#[derive(Clone, Copy)]
pub struct Batching {
    accepts: fn(Op, &Body, usize) -> bool,
    build: fn(Op, &mut Builder, &mut Batch) -> Vec<Value>,
}

impl Batching {
    /// `accepts` says whether the operand at a position may differ from step to step. `build` makes the stack of each
    /// result; that of a scalar is a tensor of rank 1.
    pub const fn new(
        accepts: fn(Op, &Body, usize) -> bool,
        build: fn(Op, &mut Builder, &mut Batch) -> Vec<Value>,
    ) -> Self {
        Self { accepts, build }
    }

    /// The way to batch an op whose operands differ from step to step where `varies` says so.
    pub(super) fn of(body: &Body, op: Op, varies: impl Fn(Value) -> bool) -> Option<Self> {
        let by_trait = || body.has(op, Traits::ELEMENTWISE).then_some(Self::new(any_operand, elementwise));
        let batching = body.interface::<Self>(op).or_else(by_trait)?;
        let stacks = |&value: &Value| body.ty(value).is_scalar() || is_static_tensor(body.ty(value));
        let mut operands = body.operands(op).iter().enumerate();
        let is_accepted =
            operands.all(|(position, &operand)| !varies(operand) || (batching.accepts)(op, body, position));
        (is_accepted && body.operands(op).iter().chain(body.results(op)).all(stacks) && body.is_speculatable(op))
            .then_some(batching)
    }
}

fn is_static_tensor(ty: Type) -> bool {
    ty.is_tensor() && ty.is_static()
}

/// What stands, outside a loop, for the values in it.
pub struct Batch {
    count: Affine,
    stacks: FxHashMap<Value, Value>,
    /// The copies of values that are the same at each step.
    copies: Mapping,
}

impl Batch {
    pub(super) fn new(count: Affine) -> Self {
        Self { count, stacks: FxHashMap::default(), copies: Mapping::default() }
    }

    /// The size of the new dimension.
    pub fn count(&self) -> &Affine {
        &self.count
    }

    /// What stands for an operand, if it is the same at each step.
    pub fn uniform(&self, value: Value) -> Option<Value> {
        (!self.stacks.contains_key(&value)).then(|| self.copies.get(value))
    }

    /// The stack of an operand's values at all the steps.
    pub fn stacked(&self, b: &mut Builder, value: Value) -> Value {
        self.stacks.get(&value).copied().unwrap_or_else(|| rows::repeat(b, self.copies.get(value), &self.count))
    }

    pub(super) fn insert(&mut self, value: Value, stack: Value) {
        self.stacks.insert(value, stack);
    }

    /// Does the work of an op for all the steps. Its operands must have been seen to.
    pub(super) fn add(&mut self, b: &mut Builder, op: Op) {
        let varies = |value: Value| self.stacks.contains_key(&value);
        if !b.operands(op).iter().copied().any(varies) {
            b.clone_op(op, &mut self.copies);
            return;
        }
        let batching = Batching::of(b, op, varies).expect("only ops that can be batched leave a loop");
        let location = b.location(op).clone();
        let stacks = (batching.build)(op, &mut b.located(location), self);
        self.stacks.extend(b.results(op).iter().copied().zip(stacks));
    }

    /// The sizes of the stack of a value.
    fn sizes(&self, body: &Body, value: Value) -> Vec<Affine> {
        prepend(&self.count, &index::constants(&body.ty(value).static_shape().unwrap_or_default()))
    }
}

pub(in crate::loops) fn register(context: &mut Context) {
    macro_rules! attach {
        ($($op:ident: $accepts:expr, $build:ident;)*) => {$(
            context.attach($op::info(), Batching::new($accepts, |op, b, batch| $build($op::wrap(op), b, batch)));
        )*};
    }
    attach! {
        Broadcast: first_operand, broadcast;
        Reshape: first_operand, reshape;
        Transpose: first_operand, transpose;
        Reverse: first_operand, reverse;
        Slice: first_operand, slice;
        Extract: first_operand, extract;
        Pad: first_operand, pad;
        Concatenate: any_operand, concatenate;
        Reduce: |op, body, position| position < body.results(op).len(), reduce;
        Contract: any_operand, contract;
        Fft: any_operand, fft;
        Cholesky: any_operand, factorization;
        Lu: any_operand, factorization;
        TriangularSolve: any_operand, triangular_solve;
    }
    Decomposition::OPS.iter().for_each(|info| context.attach(info(), Batching::new(any_operand, factorization)));
}

fn any_operand(_: Op, _: &Body, _: usize) -> bool {
    true
}

fn first_operand(_: Op, _: &Body, position: usize) -> bool {
    position == 0
}

/// The same dimensions, behind the new one.
fn shifted(dimensions: Vec<usize>) -> Vec<usize> {
    dimensions.into_iter().map(|dimension| dimension + 1).collect()
}

fn elementwise(op: Op, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let sizes = batch.sizes(b, b.result(op));
    let mut state = b.state(op).clone();
    for operand in state.operands_mut() {
        let (is_spread, stack) = (b.ty(*operand).rank() + 1 < sizes.len(), batch.stacked(b, *operand));
        // Some ops, such as `arith.select`, let a scalar stand for all the elements.
        *operand = if is_spread { Broadcast::build(b, stack, &sizes, [0]) } else { stack };
    }
    let stack_type = |&result: &Value| Type::tensor(sizes.iter().map(Affine::dim), b.ty(result).element());
    let types: Vec<_> = b.results(op).iter().map(stack_type).collect();
    b.compute(state.with_results(types))
}

fn broadcast(op: Broadcast, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let (input, sizes) = (batch.stacked(b, op.input(b)), batch.sizes(b, op.result(b)));
    vec![Broadcast::build(b, input, &sizes, prepend(0_usize, &shifted(op.dimensions(b))))]
}

fn reshape(op: Reshape, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let (input, sizes) = (batch.stacked(b, op.input(b)), batch.sizes(b, op.result(b)));
    vec![Reshape::build(b, input, &sizes)]
}

fn transpose(op: Transpose, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let input = batch.stacked(b, op.input(b));
    vec![Transpose::build(b, input, prepend(0_usize, &shifted(op.permutation(b))))]
}

fn reverse(op: Reverse, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let input = batch.stacked(b, op.input(b));
    vec![Reverse::build(b, input, shifted(op.dimensions(b)))]
}

fn slice(op: Slice, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let (input, sizes) = (batch.stacked(b, op.input(b)), batch.sizes(b, op.result(b)));
    let offsets: Vec<_> =
        op.offsets(b).iter().map(|offset| offset.substitute(|v| batch.copies.get(v).into())).collect();
    vec![Slice::build(b, input, &prepend(0, &offsets), &sizes, prepend(1, &op.strides(b)), op.clamped(b))]
}

fn extract(op: Extract, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let (input, index) = (batch.stacked(b, op.input(b)), op.index(b));
    if index.is_empty() {
        return vec![input];
    }
    let column = Slice::window(b, input, &prepend(0, &index), &prepend(batch.count(), &vec![1.into(); index.len()]));
    vec![Reshape::build(b, column, std::slice::from_ref(batch.count()))]
}

fn pad(op: Pad, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let (input, fill) = (batch.stacked(b, op.input(b)), batch.copies.get(op.fill(b)));
    let [low, high, interior] = [op.low(b), op.high(b), op.interior(b)].map(|amounts| prepend(0, &amounts));
    vec![Pad::build(b, input, fill, low, high, interior)]
}

fn concatenate(op: Concatenate, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let inputs: Vec<_> = op.inputs(b).into_iter().map(|input| batch.stacked(b, input)).collect();
    vec![Concatenate::build(b, &inputs, op.dimension(b) + 1)]
}

fn reduce(op: Reduce, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let inputs: Vec<_> = op.inputs(b).into_iter().map(|input| batch.stacked(b, input)).collect();
    let (inits, original) = (batch.copies.get_all(&op.inits(b)), op.combiner(b));
    let combiner = b.region(&b.types(b.arguments(original)), |b, arguments| {
        batch.copies.extend(b.arguments(original), arguments);
        for op in b.op_list(original) {
            b.clone_op(op, &mut batch.copies);
        }
    });
    Reduce::build(b, &inputs, &inits, shifted(op.dimensions(b)), combiner).results(b)
}

/// The steps are a batch dimension if both operands vary, and else one more free dimension of the one that does.
fn contract(op: Contract, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let [lhs, rhs] = Factor::both(op, b);
    let lhs_varies = batch.uniform(lhs.value).is_none();
    let batches = lhs.batch.len();
    // The operand that varies goes first. Then a matrix times a vector needs no transposition.
    let (first, second) = if lhs_varies { (lhs, rhs) } else { (rhs, lhs) };
    let stack = batch.stacked(b, first.value);
    let Some(uniform) = batch.uniform(second.value) else {
        let other = batch.stacked(b, second.value);
        let [own_batch, other_batch] = [first.batch, second.batch].map(|batch| prepend(0_usize, &shifted(batch)));
        return vec![Contract::build(
            b,
            stack,
            other,
            own_batch,
            other_batch,
            shifted(first.summed),
            shifted(second.summed),
        )];
    };
    let product =
        Contract::build(b, stack, uniform, shifted(first.batch), second.batch, shifted(first.summed), second.summed);
    let of_first = batches + 1..batches + 1 + first.free.len();
    let of_second = of_first.end..of_first.end + second.free.len();
    let free = if lhs_varies { of_first.chain(of_second) } else { of_second.chain(of_first) };
    let order = Vec::from_iter([batches].into_iter().chain(0..batches).chain(free));
    vec![if order.is_sorted() { product } else { Transpose::build(b, product, order) }]
}

fn fft(op: Fft, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let parts = Vec::from_iter(op.parts(b).into_iter().map(|part| batch.stacked(b, part)));
    b.compute(Fft::state(&parts, &op.length(b), op.dimension(b) + 1, op.inverse(b), op.half(b), op.scaled(b)))
}

/// For an op whose leading dimensions are a batch already.
fn factorization(op: impl Into<Op>, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let mut state = b.state(op.into()).clone();
    state.operands_mut().iter_mut().for_each(|operand| *operand = batch.stacked(b, *operand));
    b.compute(state)
}

/// With one matrix for all the steps, their right-hand sides are so many more columns.
fn triangular_solve(op: TriangularSolve, b: &mut Builder, batch: &mut Batch) -> Vec<Value> {
    let Some(matrix) = batch.uniform(op.matrix(b)) else { return factorization(op, b, batch) };
    let (rhs, rank) = (batch.stacked(b, op.rhs(b)), b.ty(matrix).rank());
    let order = Vec::from_iter((1..rank).chain([0, rank]));
    let sizes = shape::pick(&batch.sizes(b, op.rhs(b)), &order);
    let (side_by_side, columns) = (Transpose::build(b, rhs, order.clone()), index::product(b, &sizes[rank - 1..]));
    let rhs = Reshape::build(b, side_by_side, &[&sizes[..rank - 1], &[columns]].concat());
    let solved = TriangularSolve::build(b, matrix, rhs, op.upper(b), op.transposed(b), op.unit_diagonal(b));
    let split = Reshape::build(b, solved, &sizes);
    vec![Transpose::build(b, split, shape::inverse(&order))]
}
