//! The shared builder's decompositions, by name.

use terrace_core::{Builder, Result, Value, bail};
use terrace_dialects::build::decompositions::{self, column_order, reorder_columns};
use terrace_dialects::build::linear_algebra::{System, cholesky, lu};

/// Calls the function of that name with its operands and its flags, both in order.
pub(super) fn decompose(b: &mut Builder, name: &str, operands: &[Value], flags: &[bool]) -> Result<Vec<Value>> {
    Ok(match (name, operands, flags) {
        ("cholesky", &[matrix], []) => vec![cholesky(b, matrix, true)?],
        ("lu", &[matrix], []) => lu(b, matrix)?.into(),
        ("triangular_solve", &[matrix, rhs], &[upper, is_adjoint, unit_diagonal]) => {
            let system =
                System { upper, transposed: is_adjoint, conjugated: is_adjoint, unit_diagonal, from_right: false };
            vec![system.solve(b, matrix, rhs)?]
        }
        ("qr", &[matrix], &[is_full]) => decompositions::qr(b, matrix, is_full)?.into(),
        ("pivot_columns", &[matrix], []) => {
            let order = column_order(b, matrix, None)?;
            vec![reorder_columns(b, matrix, order)?, order]
        }
        ("svd", &[matrix], &[vectors, is_full]) => decompositions::svd(b, matrix, vectors, is_full)?.into(),
        ("eigh", &[matrix], &[is_lower, vectors]) => decompositions::eigh(b, matrix, is_lower, vectors)?.into(),
        ("eig", &[matrix], &[left, right]) => decompositions::eig(b, matrix, left, right)?.into(),
        ("schur", &[matrix], &[vectors]) => decompositions::schur(b, matrix, vectors)?.into(),
        ("tridiagonal_solve", &[lower, diagonal, upper, rhs], []) => {
            decompositions::tridiagonal_solve(b, [lower, diagonal, upper], rhs, false)?.into()
        }
        _ => bail!("there is no decomposition `{name}` of {} operands and {} flags", operands.len(), flags.len()),
    })
}
