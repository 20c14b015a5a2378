//! Ops that give another view of the same memory.

use terrace_core::op::constraint::{INDEX, MEMREF};
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Machine, Result, Type, Value, ensure, ops, row_major_strides,
};

use super::storage::{CONTIGUOUS, dynamic_size, shape_with, verify_dynamic_sizes};
use crate::graph::{one, one_type, verify_window};
use crate::shape::{Size, check_range, check_rank};

ops! {
    /// A window of a buffer.
    Subview("buffer.subview") {
        operands { source: one(MEMREF) }
        indices { offsets, sizes }
        attributes { strides: Vec<i64> }
        infers { result: one(MEMREF) }
        traits { PURE, VIEW, SIZED }
        syntax "$source$offsets sizes $sizes strides $strides$attrs : $type(source) -> $type(result)"
    }

    /// A buffer under another shape. Unless it is contiguous, only dimensions of static size 1 may come and go.
    Reshape("buffer.reshape") {
        operands { source: one(MEMREF) }
        indices { sizes }
        infers { result: one(MEMREF) }
        traits { PURE, VIEW, SIZED }
        syntax "$source to $sizes$attrs : $type(source) -> $type(result)"
    }

    /// The contiguous buffer that starts some elements into another, such as an arena. Its element type is its own.
    View("buffer.view") {
        operands { arena: one(CONTIGUOUS), dynamic_sizes: many(INDEX) }
        indices { offset }
        results { result: one(CONTIGUOUS) }
        traits { PURE, VIEW, NEVER_FAILS }
        syntax "$arena$offset$( sizes($dynamic_sizes))?$attrs : $type(result)"
    }

    /// An address: the memory from some elements after a buffer's first. Its index may have either sign, and need
    /// only stay within the allocation.
    Flatten("buffer.flatten") {
        operands { source: one(MEMREF) }
        indices { offset }
        infers { result: one(MEMREF) }
        traits { PURE, VIEW, NEVER_FAILS }
        syntax "$source$offset$attrs : $type(source)"
    }

    /// The size of one dimension of a buffer.
    Dim("buffer.dim") {
        operands { source: one(MEMREF) }
        attributes { dimension: usize }
        infers { result: one(INDEX) }
        traits { PURE, NEVER_FAILS }
        syntax "$source, $dimension$attrs : $type(source)"
    }
}

fn dims(sizes: &[Affine]) -> Vec<terrace_core::Dim> {
    sizes.iter().map(Affine::dim).collect()
}

impl Subview {
    /// The window of consecutive elements at `offsets`.
    pub fn window(b: &mut Builder, source: Value, offsets: &[Affine], sizes: &[Affine]) -> Value {
        Self::build(b, source, offsets, sizes, vec![1; sizes.len()])
    }
}

impl Behavior for Subview {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (source, shape, steps) = (body.ty(self.source(body)), dims(&self.sizes(body)), self.strides(body));
        verify_window(source, &self.offsets(body), &shape, &steps, false)?;
        let strides: Vec<_> = source
            .strides()
            .iter()
            .zip(steps)
            .map(|(stride, step)| stride.zip(step.into(), i64::saturating_mul))
            .collect();
        one_type(Type::strided_memref(&shape, &strides, source.element()))
    }

    fn may_fail(self, body: &Body) -> bool {
        body.operands(self.op()).len() > 1 || !body.ty(self.source(body)).is_static()
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (source, steps) = (machine.get(self.source(body)).buffer(), self.strides(body));
        let (offsets, sizes) = (machine.indices(&self.offsets(body)), machine.indices(&self.sizes(body)));
        (0..sizes.len()).try_for_each(|d| check_range(offsets[d], sizes[d], steps[d], source.shape()[d]))?;
        let strides = source.strides().iter().zip(steps).map(|(stride, step)| stride.wrapping_mul(step)).collect();
        one(source.view(source.element(), source.offset_of(&offsets), sizes, strides))
    }
}

impl Reshape {
    /// Whether a buffer of this type can be viewed under this shape.
    pub fn is_possible(source: Type, shape: &[terrace_core::Dim]) -> bool {
        source.is_contiguous() || Self::only_moves_unit_dimensions(source.shape(), shape)
    }

    /// Whether two shapes are the same but for dimensions of static size 1.
    pub fn only_moves_unit_dimensions(from: &[terrace_core::Dim], to: &[terrace_core::Dim]) -> bool {
        let dynamic = from.iter().filter(|size| size.is_dynamic()).count();
        dynamic <= 1 && from.iter().filter(|&&size| size != 1).eq(to.iter().filter(|&&size| size != 1))
    }

    /// Carries one entry for each dimension over such a reshape. Unit dimensions get `unit`.
    pub fn carry<T: Clone>(from: &[terrace_core::Dim], entries: &[T], to: &[terrace_core::Dim], unit: &T) -> Vec<T> {
        let mut kept = entries.iter().zip(from).filter(|&(_, &size)| size != 1).map(|(entry, _)| entry);
        to.iter().map(|&size| if size == 1 { unit } else { kept.next().unwrap_or(unit) }.clone()).collect()
    }
}

impl Behavior for Reshape {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (source, shape) = (body.ty(self.source(body)), dims(&self.sizes(body)));
        let contiguous = source.with_shape(shape.iter().copied());
        let counts_agree = terrace_core::Dim::from(source.count()).may_equal(contiguous.count().into());
        ensure!(counts_agree && Self::is_possible(source, &shape), "{source} cannot be viewed as {contiguous}");
        if source.is_contiguous() {
            return one_type(contiguous);
        }
        one_type(Type::strided_memref(
            &shape,
            &Self::carry(source.shape(), &source.strides(), &shape, &1.into()),
            source.element(),
        ))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (source, sizes) = (machine.get(self.source(body)).buffer(), machine.indices(&self.sizes(body)));
        let count =
            |shape: &[i64]| shape.iter().try_fold(1, |count: i64, &size| count.checked_mul(size).filter(|_| size >= 0));
        ensure!(count(&sizes) == count(source.shape()), "cannot reshape {:?} to {sizes:?}", source.shape());
        let (from, to) = (body.ty(self.source(body)), body.ty(self.result(body)));
        let strides = if from.is_contiguous() {
            row_major_strides(&sizes)
        } else {
            Self::carry(from.shape(), source.strides(), to.shape(), &1)
        };
        one(source.view(source.element(), 0, sizes, strides))
    }
}

impl Behavior for View {
    fn verify(self, body: &Body) -> Result<()> {
        let (arena, ty, offset) = (body.ty(self.arena(body)), body.ty(self.result(body)), self.offset(body));
        check_rank("offsets", &offset, 1)?;
        verify_dynamic_sizes(ty, &self.dynamic_sizes(body))?;
        let (Some(offset), Some(count), Some(room)) = (offset[0].as_constant(), ty.count(), arena.count()) else {
            return Ok(());
        };
        let bytes = |count: i64, ty: Type| count.saturating_mul(ty.element().bytes() as i64);
        check_range(bytes(offset, arena), bytes(count, ty), 1, bytes(room, arena))
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        dynamic_size(b.ty(result), &self.dynamic_sizes(b), dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (arena, ty) = (machine.get(self.arena(body)).buffer(), body.ty(self.result(body)));
        let offset = machine.indices(&self.offset(body))[0].wrapping_mul(arena.element().bytes() as i64);
        let shape = shape_with(ty, &self.dynamic_sizes(body), machine);
        let strides = row_major_strides(&shape);
        one(arena.view(ty.element(), offset, shape, strides))
    }
}

impl Behavior for Flatten {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        check_rank("offsets", &self.offset(body), 1)?;
        one_type(Type::memref([terrace_core::Dim::DYNAMIC], body.ty(self.source(body)).element()))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (source, offset) = (machine.get(self.source(body)).buffer(), machine.indices(&self.offset(body))[0]);
        one(source.address(offset))
    }
}
