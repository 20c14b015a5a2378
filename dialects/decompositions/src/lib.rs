//! The arithmetic of `graph.qr`, `graph.svd` and their kin, one matrix at a time. The interpreter and the runtime both
//! call it, so they give the same bits. The ops say what the operands and results are.
//!
//! Everything is computed in `f64` or its complex type, on one thread, and in memory that the caller gives. faer finds
//! eigenvalues and singular values, and multiplies matrices. The rest is written here, because faer's reflectors are not
//! LAPACK's, its QR drops small columns, and its Schur form is private.

mod balance;
mod eig;
mod elimination;
mod householder;
mod number;
mod schur;
mod spectra;
mod substitution;
mod work;

use std::mem::MaybeUninit;

use faer::c64;

use self::work::{Room, Work};

/// The most operands, and the most results, that an algorithm has.
pub const MAX_ARRAYS: usize = 8;

/// The sizes and options that the matrices of a batch share.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// The number of rows of the last operand.
    pub rows: usize,
    /// The number of its columns.
    pub columns: usize,
    /// The op's flags, in order.
    pub flags: [bool; 2],
    /// Whether the arrays hold `f32`, and not `f64`.
    pub is_single: bool,
}

/// How to compute one op, on real or on complex numbers.
#[derive(Debug)]
pub struct Algorithm {
    /// The op's name without its dialect, and with `_complex` if it takes complex numbers.
    pub name: &'static str,
    /// The number of its operands. The two parts of a complex array count as two.
    pub operands: usize,
    /// The number of its results.
    pub results: usize,
    room: fn(Problem) -> Room,
    run: fn(Problem, &mut Work) -> Result<(), Failure>,
}

/// An iteration met a number that is not finite, or did not converge.
#[derive(Debug)]
struct Failure;

macro_rules! algorithms {
    ($($name:literal: $operands:literal -> $results:literal, $room:expr, $run:expr;)*) => {
        &[$(Algorithm { name: $name, operands: $operands, results: $results, room: $room, run: $run }),*]
    };
}

/// All the algorithms.
pub const ALGORITHMS: &[Algorithm] = algorithms! {
    "qr": 1 -> 2, householder::room::<f64>, householder::qr::<f64>;
    "qr_complex": 2 -> 4, householder::room::<c64>, householder::qr::<c64>;
    "column_order": 2 -> 1, householder::room::<f64>, householder::column_order::<f64>;
    "column_order_complex": 3 -> 1, householder::room::<c64>, householder::column_order::<c64>;
    "hessenberg": 1 -> 2, householder::room::<f64>, householder::hessenberg::<f64>;
    "hessenberg_complex": 2 -> 4, householder::room::<c64>, householder::hessenberg::<c64>;
    "eigh": 1 -> 2, spectra::eigh_room::<f64>, spectra::eigh::<f64>;
    "eigh_complex": 2 -> 3, spectra::eigh_room::<c64>, spectra::eigh::<c64>;
    "svd": 1 -> 3, spectra::svd_room::<f64>, spectra::svd::<f64>;
    "svd_complex": 2 -> 5, spectra::svd_room::<c64>, spectra::svd::<c64>;
    "eig": 1 -> 6, eig::room::<f64>, eig::eig::<f64>;
    "eig_complex": 2 -> 6, eig::room::<c64>, eig::eig::<c64>;
    "schur": 1 -> 4, schur::room::<f64>, schur::schur::<f64>;
    "schur_complex": 2 -> 6, schur::room::<c64>, schur::schur::<c64>;
    "tridiagonal_solve": 4 -> 2, elimination::room::<f64>, elimination::tridiagonal_solve::<f64>;
    "tridiagonal_solve_complex": 8 -> 3, elimination::room::<c64>, elimination::tridiagonal_solve::<c64>;
    "lu_complex": 2 -> 4, elimination::room::<c64>, elimination::lu::<c64>;
};

impl Algorithm {
    /// The position in [`ALGORITHMS`] of the one with this name.
    pub fn position(name: &str) -> Option<usize> {
        ALGORITHMS.iter().position(|algorithm| algorithm.name == name)
    }

    /// How much scratch space [`Self::solve`] needs.
    pub fn scratch(&self, problem: Problem) -> Scratch {
        let room = (self.room)(problem);
        Scratch { numbers: room.numbers, bytes: room.bytes() }
    }

    /// Fills the results for one matrix. Each array is given as its bytes, in row-major order. Results that cannot be
    /// found are all NaN.
    pub fn solve(
        &self,
        problem: Problem,
        (operands, results): (&[&[u8]], &mut [&mut [u8]]),
        (scratch, memory): (Scratch, &mut [MaybeUninit<u8>]),
    ) {
        let outcome = Work::with(problem, (operands, results), (scratch, memory), |work| (self.run)(problem, work));
        if outcome.is_err() {
            fill_with_nan(results);
        }
    }
}

/// The scratch space that a problem needs.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    /// Its size.
    pub bytes: usize,
    numbers: usize,
}

/// Sets every bit, which is a NaN in a float of any width.
pub fn fill_with_nan(results: &mut [&mut [u8]]) {
    results.iter_mut().for_each(|result| result.fill(u8::MAX));
}
