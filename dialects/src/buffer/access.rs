//! Ops that read and write memory.

use terrace_core::op::constraint::{MEMREF, SCALAR_OR_VECTOR};
use terrace_core::text::{Parser, Printer};
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Element, Machine, OpState, OpType, Result, Scalar, Tensor, Type, Value,
    ensure, for_each_index, keywords, ops,
};

use crate::graph::{Function, is_inside, one, verify_element_access};
use crate::shape::{check_rank, common_shape};

ops! {
    /// Reads an element, or a vector of consecutive elements along the last dimension. After `as` comes the result's
    /// type, if it is not the element's. It may read the bits as another type of the same width.
    Load("buffer.load") {
        operands { buffer: one(MEMREF) }
        indices { index }
        results { result: one(SCALAR_OR_VECTOR) }
        traits { READS }
        syntax "$buffer$index$attrs : $type(buffer)"
    }

    /// Writes what `buffer.load` would read.
    Store("buffer.store") {
        operands { value: one(SCALAR_OR_VECTOR), buffer: one(MEMREF) }
        indices { index }
        syntax "$value, $buffer$index$attrs : $type(buffer)"
    }

    /// Copies a buffer to one of the same shape that it does not overlap.
    Copy("buffer.copy") {
        operands { source: one(MEMREF), target: one(MEMREF) }
        syntax "$source, $target$attrs : $type(source) to $type(target)"
    }

    /// Calls the runtime's kernel for sums of products, on `f32` or `f64`, or of `ui8` by `i8` into `i32`. It takes three addresses, and for each axis
    /// of an iteration space its size and how many elements each address moves along it. `output` is overwritten
    /// with the sums, from +0 and in any order, over the axes along which it does not move.
    Contract("buffer.contract") {
        operands { lhs: one(MEMREF), rhs: one(MEMREF), output: one(MEMREF) }
        indices { sizes, lhs_strides, rhs_strides, output_strides }
        syntax "$sizes $lhs by $lhs_strides, $rhs by $rhs_strides into $output by $output_strides$attrs : $type(output)"
    }

    /// Replaces the first `count` elements of a buffer of `f32` or `f64` by an elementary function of them.
    Apply("buffer.apply") {
        operands { buffer: one(MEMREF) }
        indices { count }
        attributes { function: Elementary }
        syntax "$function $buffer$count$attrs : $type(buffer)"
    }
}

keywords! {
    /// A function that `buffer.apply` has.
    Elementary {
        Exp = "exp", Expm1 = "expm1", Logistic = "logistic", Tanh = "tanh", Erf = "erf", Log = "log", Log1p = "log1p",
        Sin = "sin", Cos = "cos",
    }
}

impl Elementary {
    /// What it means.
    pub fn function(self) -> Function {
        use Function::*;
        [Exp, Expm1, Logistic, Tanh, Erf, Log, Log1p, Sin, Cos][self as usize]
    }
}

pub(super) fn verify_access(buffer: Type, index: &[Affine], value: Type) -> Result<()> {
    verify_element_access(buffer, index)?;
    ensure!(
        value.element().bits() == buffer.element().bits(),
        "{value} does not have the width of the elements of {buffer}"
    );
    ensure!(
        !value.is_vector() || buffer.strides().last().is_some_and(|&stride| stride == 1),
        "a vector needs consecutive elements"
    );
    Ok(())
}

/// The index of one lane of an access.
pub(super) fn lane_index(first: &[i64], lane: usize) -> Vec<i64> {
    let mut index = first.to_vec();
    if let Some(last) = index.last_mut() {
        *last = last.wrapping_add(lane as i64);
    }
    index
}

impl Load {
    /// Reads one element.
    pub fn element(b: &mut Builder, buffer: Value, index: &[Affine]) -> Value {
        Self::build(b, buffer, index, b.ty(buffer).element().into())
    }
}

impl Behavior for Load {
    fn verify(self, body: &Body) -> Result<()> {
        verify_access(body.ty(self.buffer(body)), &self.index(body), body.ty(self.result(body)))
    }

    fn may_fail(self, body: &Body) -> bool {
        body.ty(self.result(body)).is_vector() || !is_inside(body.ty(self.buffer(body)), &self.index(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (buffer, ty) = (machine.get(self.buffer(body)).buffer(), body.ty(self.result(body)));
        let first = machine.indices(&self.index(body));
        let lane = |lane: usize| Ok(Scalar::from_bits(ty.element(), buffer.load(&lane_index(&first, lane))?.bits()));
        match ty.static_shape().filter(|_| ty.is_vector()) {
            Some(shape) => one(Tensor::from_fn(ty.element(), &shape, |index| lane(index[0] as usize))?.like(ty)),
            None => one(lane(0)?),
        }
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let state = parser.declared_syntax(Self::info())?;
        let buffer = parser.body().ty(state.operands(0)[0]);
        let ty = if parser.eat("as") { parser.ty()? } else { buffer.try_element().map_or(buffer, Type::from) };
        Ok(state.with_results([ty]))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.declared_syntax(self.op());
        if body.ty(self.result(body)) != body.ty(self.buffer(body)).element().into() {
            printer.text(format_args!(" as {}", body.ty(self.result(body))));
        }
    }
}

impl Behavior for Store {
    fn verify(self, body: &Body) -> Result<()> {
        verify_access(body.ty(self.buffer(body)), &self.index(body), body.ty(self.value(body)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (buffer, first) = (machine.get(self.buffer(body)).buffer(), machine.indices(&self.index(body)));
        match machine.get(self.value(body)) {
            Datum::Tensor(vector) => vector
                .iter()
                .enumerate()
                .try_for_each(|(lane, value)| buffer.store(&lane_index(&first, lane), value))?,
            value => buffer.store(&first, value.scalar())?,
        }
        Ok(Vec::new())
    }
}

impl Behavior for Copy {
    fn verify(self, body: &Body) -> Result<()> {
        let (source, target) = (body.ty(self.source(body)), body.ty(self.target(body)));
        ensure!(
            source.shape_may_equal(target) && source.element() == target.element(),
            "cannot copy {source} to {target}"
        );
        Ok(())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (source, target) = (machine.get(self.source(body)).buffer(), machine.get(self.target(body)).buffer());
        let shape = common_shape([source.shape(), target.shape()].into_iter())?;
        for_each_index(shape, |index| target.store(index, source.load(index)?))?;
        Ok(Vec::new())
    }
}

impl Contract {
    /// The most axes that it may have.
    pub const MAX_AXES: usize = 12;

    /// The kernel for bytes is quick if both inputs hold the terms in runs of this many.
    pub const BYTE_RUN: i64 = 4;

    /// The strides of `lhs`, `rhs` and `output`.
    pub fn strides(self, body: &Body) -> [Vec<Affine>; 3] {
        [self.lhs_strides(body), self.rhs_strides(body), self.output_strides(body)]
    }
}

impl Behavior for Contract {
    fn verify(self, body: &Body) -> Result<()> {
        let (rank, element) = (self.sizes(body).len(), body.ty(self.output(body)).element());
        ensure!(rank <= Self::MAX_AXES, "there may be at most {} axes", Self::MAX_AXES);
        self.strides(body).iter().try_for_each(|strides| check_rank("strides", strides, rank))?;
        let inputs = [self.lhs(body), self.rhs(body)].map(|input| body.ty(input).element());
        let has_kernel = match element {
            Element::F32 | Element::F64 => inputs == [element; 2],
            _ => element == Element::I32 && inputs == [Element::U8, Element::I8],
        };
        ensure!(has_kernel, "the buffers must all hold f32, or all f64, or hold ui8, i8 and i32");
        Ok(())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let [lhs, rhs, output] =
            [self.lhs(body), self.rhs(body), self.output(body)].map(|value| machine.get(value).buffer().address(0));
        let (sizes, strides) =
            (machine.indices(&self.sizes(body)), self.strides(body).map(|strides| machine.indices(&strides)));
        let at =
            |index: &[i64], operand: usize| [index.iter().zip(&strides[operand]).map(|(i, stride)| i * stride).sum()];
        let element = output.element();
        let written: Vec<_> =
            sizes.iter().zip(&strides[2]).map(|(&size, &stride)| if stride == 0 { 1 } else { size }).collect();
        for_each_index(&written, |index| output.store(&at(index, 2), Scalar::int(element, 0)))?;
        for_each_index(&sizes, |index| {
            let widen =
                |factor: Scalar| if element.is_float() { factor } else { Scalar::int(element, factor.to_i64()) };
            let factors = [lhs.load(&at(index, 0))?, rhs.load(&at(index, 1))?].map(widen);
            let product = Function::Mul.evaluate(&factors, element);
            output.store(&at(index, 2), Function::Add.evaluate(&[output.load(&at(index, 2))?, product], element))
        })?;
        Ok(Vec::new())
    }
}

impl Behavior for Apply {
    fn verify(self, body: &Body) -> Result<()> {
        let ty = body.ty(self.buffer(body));
        let is_row = ty.rank() == 1 && ty.is_contiguous() && matches!(ty.element(), Element::F32 | Element::F64);
        ensure!(is_row, "the buffer must be one contiguous row of f32 or f64");
        check_rank("counts", &self.count(body), 1)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (buffer, function) = (machine.get(self.buffer(body)).buffer(), self.function(body).function());
        for_each_index(&machine.indices(&self.count(body)), |index| {
            buffer.store(index, function.evaluate(&[buffer.load(index)?], buffer.element()))
        })?;
        Ok(Vec::new())
    }
}
