//! The shapes of a decomposition's operands and results. Its types, its sizes, its checks and its call follow from them.

use smallvec::SmallVec;
use terrace_core::{Affine, Body, Builder, Datum, Dim, Element, Machine, Op, Result, Type, Value, bail, ensure};

use crate::build::complex::Parts;
use crate::index;
use crate::shape::{self, Size};

/// An interface of `graph.qr`, `graph.svd` and their kin, by which a pass treats them all alike.
#[derive(Clone, Copy)]
pub struct Decomposition(pub fn(Op, &Body) -> Signature);

/// What the elements of an operand or result are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// Complex if the problem is, and otherwise real.
    Same,
    Real,
    Complex,
    Integer,
}

/// A size that follows from those of the matrices in the last operand.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Rows,
    Columns,
    /// The lesser of the two.
    Least,
    /// One less than the rows, if there are any.
    Reflectors,
    Nothing,
}

/// A real or complex operand or result, with its sizes after those of the batch.
pub(super) type Port = (Field, &'static [Side]);

/// One op's operands, flags and ports.
pub struct Signature {
    algorithm: &'static str,
    inputs: Vec<Value>,
    /// The op's flags in order, and then `false`.
    pub flags: [bool; 2],
    is_complex: bool,
    operands: SmallVec<[Port; 4]>,
    results: SmallVec<[Port; 4]>,
}

impl Signature {
    pub(super) fn new(
        algorithm: &'static str,
        inputs: Vec<Value>,
        flags: &[bool],
        operands: &[Port],
        results: &[Port],
    ) -> Self {
        let flags = [0, 1].map(|position| flags.get(position) == Some(&true));
        let is_complex = inputs.len() > operands.len();
        Self { algorithm, inputs, flags, is_complex, operands: operands.into(), results: results.into() }
    }

    /// The signature of an op, if it is a decomposition.
    pub fn of(body: &Body, op: Op) -> Option<Self> {
        body.interface(op).map(|Decomposition(signature)| signature(op, body))
    }

    /// The name of the algorithm, which is also that of the runtime's routine.
    pub fn algorithm(&self) -> String {
        format!("{}{}", self.algorithm, if self.is_complex { "_complex" } else { "" })
    }

    /// The operand whose shape the others follow.
    pub fn matrices(&self) -> Value {
        self.inputs[self.inputs.len() - 1]
    }

    /// The op's operands, or anything that it has one of for each, with the two parts of a complex one together.
    pub fn group_operands(&self, values: &[Value]) -> Vec<Parts> {
        self.group(&self.operands, values)
    }

    /// As [`Self::group_operands`], for the results.
    pub fn group_results(&self, values: &[Value]) -> Vec<Parts> {
        self.group(&self.results, values)
    }

    /// The sizes that each operand must have.
    pub fn operand_sizes(&self, b: &mut Builder) -> Vec<Vec<Affine>> {
        let mut batch = shape::sizes(b, self.matrices());
        batch.truncate(batch.len() - 2);
        let sizes =
            |(_, sides): Port| batch.iter().cloned().chain(sides.iter().map(|&side| self.size(b, side))).collect();
        self.flatten(&self.operands).map(sizes).collect()
    }

    fn parts(&self, field: Field) -> usize {
        if field == Field::Complex || (field == Field::Same && self.is_complex) { 2 } else { 1 }
    }

    fn group(&self, ports: &[Port], values: &[Value]) -> Vec<Parts> {
        let mut values = values.iter().copied();
        let mut next = || values.next().expect("there is a value for each part");
        ports.iter().map(|port| Parts { real: next(), imag: (self.parts(port.0) == 2).then(&mut next) }).collect()
    }

    /// A port for each real tensor.
    fn flatten(&self, ports: &[Port]) -> impl Iterator<Item = Port> {
        ports.iter().flat_map(|&port| std::iter::repeat_n(port, self.parts(port.0)))
    }

    pub(super) fn result_types(&self, body: &Body) -> Result<Vec<Type>> {
        let expected = self.flatten(&self.operands).count();
        ensure!(self.inputs.len() == expected, "there must be {expected} operands, not {}", self.inputs.len());
        self.types_for(&body.types(&self.inputs))
    }

    /// The types of the results for those of the operands, whose dynamic sizes may fit.
    fn types_for(&self, operands: &[Type]) -> Result<Vec<Type>> {
        let last = operands[operands.len() - 1];
        let [batch @ .., rows, columns] = last.shape() else { bail!("{last} holds no matrix") };
        let (rows, columns) = (rows.get(), columns.get());
        let ty = |(field, sides): Port| {
            let sides = sides.iter().map(|side| match side {
                Side::Rows => rows,
                Side::Columns => columns,
                Side::Least => rows.zip(columns).map(|(rows, columns)| rows.min(columns)),
                Side::Reflectors => rows.map(|rows| rows.max(1) - 1),
                Side::Nothing => Some(0),
            });
            let shape = Vec::from_iter(batch.iter().copied().chain(sides.map(Dim::from)));
            Type::tensor(shape, if field == Field::Integer { Element::I64 } else { last.element() })
        };
        for (&given, wanted) in operands.iter().zip(self.flatten(&self.operands).map(ty)) {
            ensure!(given.element() == wanted.element(), "{given} does not go with {last}");
            let fits = given.shape_may_equal(wanted);
            ensure!(fits || given != last, "the matrix is not square: {last}");
            ensure!(fits, "the operands' shapes do not match: {last} needs {wanted}, not {given}");
        }
        Ok(self.flatten(&self.results).map(ty).collect())
    }

    pub(super) fn result_size(&self, b: &mut Builder, position: usize, dimension: usize) -> Size {
        let (_, sides) = self.flatten(&self.results).nth(position).expect("the op was verified");
        match dimension.checked_sub(b.ty(self.matrices()).rank() - 2) {
            Some(side) => Size::Is(self.size(b, sides[side])),
            None => Size::SameAs(self.matrices(), dimension),
        }
    }

    fn size(&self, b: &mut Builder, side: Side) -> Affine {
        let rank = b.ty(self.matrices()).rank();
        let [rows, columns] = [rank - 2, rank - 1].map(|dimension| shape::size(b, self.matrices(), dimension));
        match side {
            Side::Rows => rows,
            Side::Columns => columns,
            Side::Least if rows == columns => rows,
            Side::Least => index::min(b, &rows, &columns),
            Side::Reflectors => index::max(b, &(rows - 1), &0.into()),
            Side::Nothing => 0.into(),
        }
    }

    #[cfg(not(feature = "faer"))]
    pub(super) fn evaluate(&self, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        bail!("this needs Terrace's feature `faer`")
    }

    #[cfg(feature = "faer")]
    pub(super) fn evaluate(&self, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        use terrace_core::{Tensor, check_room};
        use terrace_decompositions::{ALGORITHMS, Algorithm, Problem};

        let operands = self.inputs.iter().map(|&input| machine.get(input).tensor().expanded());
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let empty = |ty: Type| Tensor::zeros(ty.element(), &Vec::from_iter(ty.shape().iter().flat_map(|it| it.get())));
        let types = self.types_for(&Vec::from_iter(operands.iter().map(Tensor::ty)))?;
        let mut results = types.into_iter().map(empty).collect::<Result<Vec<_>>>()?;

        if results.iter().any(|result| result.count() > 0) {
            let last = &operands[operands.len() - 1];
            let &[ref batch @ .., rows, columns] = last.shape() else { unreachable!("the types were checked") };
            let (batch, is_single) = (batch.iter().product::<i64>() as usize, last.element() == Element::F32);
            let problem = Problem { rows: rows as usize, columns: columns as usize, flags: self.flags, is_single };
            let algorithm = &ALGORITHMS[Algorithm::position(&self.algorithm()).expect("each op has its algorithms")];
            let scratch = algorithm.scratch(problem);
            check_room(scratch.bytes, 1)?;
            let mut memory = Box::new_uninit_slice(scratch.bytes);

            let inputs = Vec::from_iter(operands.iter().flat_map(Tensor::bytes));
            let mut outputs = results.iter_mut().map(Tensor::bytes_mut).collect::<Result<Vec<_>>>()?;
            for number in 0..batch {
                let span = |length: usize| length / batch * number..length / batch * (number + 1);
                let inputs = Vec::from_iter(inputs.iter().map(|bytes| &bytes[span(bytes.len())]));
                let mut outputs = Vec::from_iter(outputs.iter_mut().map(|bytes| {
                    let span = span(bytes.len());
                    &mut bytes[span]
                }));
                algorithm.solve(problem, (&inputs, &mut outputs), (scratch, &mut memory));
            }
        }
        Ok(results.into_iter().map(Datum::from).collect())
    }
}
