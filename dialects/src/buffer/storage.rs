//! Ops that give storage.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::{INDEX, MEMREF};

use terrace_core::{
    Affine, Behavior, Body, Buffer, Builder, Datum, Element, Machine, Result, Tensor, Type, Value, ensure,
    for_each_index, ops,
};

use crate::graph::{one, one_type};
use crate::shape::{Size, check_rank, resized_type, tensor_type};

pub(super) const STATIC_MEMREF: Constraint =
    Constraint::new("a contiguous memref of static shape", |ty| ty.is_memref() && ty.is_static() && ty.is_contiguous());

pub(crate) const CONTIGUOUS: Constraint =
    Constraint::new("a contiguous memref", |ty| ty.is_memref() && ty.is_contiguous());

ops! {
    /// New storage with unspecified contents. It lasts until this op runs again or the call ends, and is never freed
    /// by an op.
    Alloc("buffer.alloc") {
        indices { sizes }
        results { result: one(MEMREF) }
        traits { ALLOCATES, SIZED }
        syntax "$sizes$attrs : $type(result)"
    }

    /// Storage for a number of rows, which starts with the rows of a contiguous source. It lasts as long as that of
    /// `buffer.alloc`. The source may be what this op gave the last time, and then nothing moves while there is room.
    Resize("buffer.resize") {
        operands { source: one(MEMREF), rows: one(INDEX) }
        infers { result: one(MEMREF) }
        traits { ALLOCATES, READS }
        syntax "$source to $rows$attrs : $type(source)"
    }

    /// Storage that holds a constant. It must not be written.
    Constant("buffer.constant") {
        attributes { value: Tensor }
        infers { result: one(MEMREF) }
        traits { PURE }
        syntax "$attrs $value"
    }

    /// The bytes, aligned to 64, in which a function's planned buffers lie. In the body of a `scan.parallel` they are
    /// private to the step.
    Arena("buffer.arena") {
        results { result: one(STATIC_MEMREF) }
        traits { ALLOCATES }
        syntax "$attrs : $type(result)"
    }

    /// The storage that the caller supplies for one of the function's results.
    Output("buffer.output") {
        operands { dynamic_sizes: many(INDEX) }
        attributes { position: usize }
        results { result: one(CONTIGUOUS) }
        traits { ALLOCATES }
        syntax "$position$( sizes($dynamic_sizes))?$attrs : $type(result)"
    }

}

impl Alloc {
    /// Storage of these sizes and elements.
    pub fn of(b: &mut Builder, sizes: &[Affine], element: Element) -> Value {
        Self::build(b, sizes, tensor_type(sizes, element.into()).to_memref())
    }
}

impl Behavior for Alloc {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(tensor_type(&self.sizes(body), body.ty(self.result(body))).to_memref())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Buffer::allocate(body.ty(self.result(body)).element(), &machine.indices(&self.sizes(body)))?)
    }
}

impl Behavior for Resize {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.source(body));
        ensure!(ty.is_contiguous(), "the source must be contiguous, unlike {ty}");
        one_type(resized_type(ty)?)
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        if dimension == 0 { Size::Is(self.rows(b).into()) } else { Size::SameAs(self.source(b), dimension) }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (source, rows) = (machine.get(self.source(body)).buffer().clone(), machine.get(self.rows(body)).int());
        let shape = |rows: i64| [&[rows], &source.shape()[1..]].concat();
        let resized = Buffer::allocate(source.element(), &shape(rows))?;
        for_each_index(&shape(rows.min(source.shape()[0])), |index| resized.store(index, source.load(index)?))?;
        one(resized)
    }
}

impl Behavior for Constant {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(self.value(body).ty().to_memref())
    }

    fn evaluate(self, body: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Buffer::from_tensor(&self.value(body))?)
    }
}

pub(crate) fn verify_dynamic_sizes(ty: Type, sizes: &[Value]) -> Result<()> {
    check_rank("dynamic sizes", sizes, ty.shape().iter().filter(|size| size.is_dynamic()).count())
}

/// The run-time shape of a type, given a value for each dynamic size.
pub(super) fn shape_with(ty: Type, dynamic: &[Value], machine: &dyn Machine) -> Vec<i64> {
    let mut dynamic = dynamic.iter().map(|&size| machine.get(size).int());
    ty.shape().iter().flat_map(|size| size.get().or_else(|| dynamic.next())).collect()
}

pub(super) fn dynamic_size(ty: Type, dynamic: &[Value], dimension: usize) -> Size {
    Size::Is(dynamic[ty.shape()[..dimension].iter().filter(|size| size.is_dynamic()).count()].into())
}

impl Behavior for Arena {
    fn verify(self, body: &Body) -> Result<()> {
        let ty = body.ty(self.result(body));
        ensure!(ty.rank() == 1 && ty.element() == Element::I8, "an arena is a row of i8, not {ty}");
        Ok(())
    }

    fn evaluate(self, body: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Buffer::allocate(Element::I8, &body.ty(self.result(body)).static_shape().unwrap_or_default())?)
    }
}

impl Behavior for Output {
    fn verify(self, body: &Body) -> Result<()> {
        let returned = body.entry().and_then(|entry| body.yielded(entry).get(self.position(body)));
        ensure!(
            returned == Some(&self.result(body)),
            "the function must return this buffer as result {}",
            self.position(body)
        );
        verify_dynamic_sizes(body.ty(self.result(body)), &self.dynamic_sizes(body))
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        dynamic_size(b.ty(result), &self.dynamic_sizes(b), dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let ty = body.ty(self.result(body));
        one(Buffer::allocate(ty.element(), &shape_with(ty, &self.dynamic_sizes(body), machine))?)
    }
}

/// A new buffer with the same contents.
pub fn duplicate(b: &mut Builder, buffer: Value) -> Value {
    let (sizes, element) = (crate::shape::sizes(b, buffer), b.ty(buffer).element());
    let copy = Alloc::of(b, &sizes, element);
    super::Copy::build(b, buffer, copy);
    copy
}
