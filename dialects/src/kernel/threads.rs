//! What the threads of a block, and of a warp, do together.

use terrace_core::op::constraint::{MEMREF, SCALAR, VECTOR};
use terrace_core::{Behavior, Body, Element, Result, Type, ensure, ops};

use super::{MAX_SHARED_BYTES, WARP};
use crate::graph::one_type;
use crate::shape::check_rank;

ops! {
    /// Storage with unspecified contents, aligned to 16, that is the same for all the threads of a block.
    Shared("kernel.shared") {
        results { result: one(MEMREF) }
        traits { ALLOCATES }
        syntax "$attrs : $type(result)"
    }

    /// Waits until every thread of the block is here. Each then sees what the others have written.
    Barrier("kernel.barrier") {
        syntax "$attrs"
    }

    /// Gives the operand of the thread whose index differs in the bits of `mask`. The whole warp must be here.
    Shuffle("kernel.shuffle") {
        operands { value: one(SCALAR) }
        attributes { mask: i64 }
        infers { result: one(SCALAR) }
        syntax "$value xor $mask$attrs : $type(value)"
    }

    /// Loads four 8x8 matrices of 16-bit elements from a `kernel.shared` of rank 1, as PTX's `ldmatrix` does. The whole
    /// warp must be here.
    ///
    /// The index of thread `t` of the warp is where row `t % 8` of matrix `t / 8` starts, aligned to 16 bytes. With `g`, `c`
    /// and pairs as for `kernel.mma`, a thread gets of each matrix the pair that starts at (g, c) along the rows, or if
    /// `transposed` the pair that starts at (c, g) down the columns.
    LoadMatrices("kernel.load_matrices") {
        operands { buffer: one(MEMREF) }
        indices { index }
        attributes { transposed: bool }
        infers { results: many(VECTOR) }
        traits { READS }
        syntax "$buffer$index$( transposed$transposed)?$attrs : $type(buffer)"
    }

    /// Gives an `i32` with a bit for each thread of the warp, from the lowest, that is set if the thread's operand is true.
    /// The whole warp must be here.
    Ballot("kernel.ballot") {
        operands { vote: one(SCALAR) }
        infers { result: one(SCALAR) }
        syntax "$vote$attrs"
    }

    /// Adds the product of a 16x16 and a 16x8 matrix of `f16`, or of `bf16`, to a 16x8 matrix of `f32`, on the tensor cores.
    /// The whole warp must be here.
    ///
    /// The matrices are spread over the warp as for PTX's `mma.m16n8k16`. With `g = thread % 32 / 4` and
    /// `c = thread % 4 * 2`, a thread has these, where a pair is the bits of two elements as a `vector<2xi16>`:
    ///
    /// - `lhs`: the pairs that start at (g, c), (g + 8, c), (g, c + 8) and (g + 8, c + 8), along the rows;
    /// - `rhs`: the pairs that start at (c, g) and (c + 8, g), down the columns;
    /// - `sums`, and the results: (g, c), (g, c + 1), (g + 8, c) and (g + 8, c + 1).
    Mma("kernel.mma") {
        operands { lhs: many(VECTOR), rhs: many(VECTOR), sums: many(SCALAR) }
        attributes { element: Type }
        infers { results: many(SCALAR) }
        syntax "$element [$lhs] x [$rhs] + [$sums]$attrs"
    }
}

impl Behavior for Shared {
    fn verify(self, body: &Body) -> Result<()> {
        let ty = body.ty(self.result(body));
        let fits = ty.count().is_some_and(|count| count * ty.element().bytes() as i64 <= MAX_SHARED_BYTES);
        ensure!(fits && ty.is_contiguous(), "shared memory is contiguous, static and at most {MAX_SHARED_BYTES} bytes");
        Ok(())
    }
}

impl Behavior for Barrier {}

impl Behavior for Shuffle {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        ensure!((0..WARP).contains(&self.mask(body)), "the mask must be below {WARP}");
        one_type(body.ty(self.value(body)))
    }
}

impl Behavior for LoadMatrices {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.buffer(body));
        let is_shared = body.producer::<Shared>(self.buffer(body)).is_some();
        ensure!(
            is_shared && ty.rank() == 1 && ty.element().bits() == 16,
            "it reads a `kernel.shared` of rank 1 with 16-bit elements"
        );
        check_rank("indices", &self.index(body), 1)?;
        Ok(Some(vec![Type::vector(2, Element::I16); 4]))
    }
}

impl Behavior for Ballot {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.vote(body));
        ensure!(ty.element() == Element::I1, "a vote is an i1, not {ty}");
        one_type(Element::I32.into())
    }
}

impl Behavior for Mma {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (pair, sum, element) = (Type::vector(2, Element::I16), Type::from(Element::F32), self.element(body));
        ensure!(element.is_scalar() && element.element().is_half(), "the elements must be f16 or bf16, not {element}");
        ensure!(
            body.types(&self.lhs(body)) == [pair; 4] && body.types(&self.rhs(body)) == [pair; 2],
            "it multiplies four of {pair} by two"
        );
        ensure!(body.types(&self.sums(body)) == [sum; 4], "it adds to four of {sum}");
        Ok(Some(vec![sum; 4]))
    }
}
