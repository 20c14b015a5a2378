//! The rules for the ops that factor and solve.

use terrace_dialects::build::linear_algebra::{System, cholesky};

use super::convert::rules;
use crate::ops::{self as hlo, Transposition};

rules! {
    hlo::Cholesky => |op, b| cholesky(b, op.a(b), op.lower(b).is_some_and(|lower| lower.0)),
    hlo::TriangularSolve => |op, b| {
        let system = System {
            from_right: !op.left_side(b).0,
            upper: !op.lower(b).0,
            transposed: op.transpose_a(b) != Transposition::None,
            conjugated: op.transpose_a(b) == Transposition::Adjoint,
            unit_diagonal: op.unit_diagonal(b).0,
        };
        system.solve(b, op.a(b), op.b(b))
    },
}
