//! What the threads of a warp do together.

use terrace_core::{Result, Scalar};
use terrace_dialects::kernel;

use super::{Block, Thread, indices};
use crate::code::{Mma, Register, Site};

pub(super) const WARP: usize = kernel::WARP as usize;

impl Block<'_> {
    /// Checks that each warp is here with all of its threads, or with none.
    pub(super) fn check_warps(&self, site: Site, threads: &[Thread]) -> Result<()> {
        match warps(threads).find(|warp| warp.len() < WARP).filter(|_| self.failed_assertion.is_none()) {
            Some(warp) => {
                let message = format!("partial warp: only {} of the warp's {WARP} threads are here", warp.len());
                Err(self.fault(site, warp[0].into(), message))
            }
            None => Ok(()),
        }
    }

    /// Gives each thread its pair of each matrix, as `kernel.load_matrices` says.
    pub(super) fn deal(&self, rows: &[Register], targets: &[Register], is_transposed: bool, threads: &[Thread]) {
        for thread in warps(threads).filter(|warp| warp.len() == WARP).flatten().map(|&thread| usize::from(thread)) {
            let (first, lane) = (thread / WARP * WARP, thread % WARP);
            for (i, &target) in targets.iter().enumerate() {
                let (matrix, g, c) = (i / 2, lane / 4, lane % 4 * 2 + i % 2);
                let (row, column) = if is_transposed { (c, g) } else { (g, c) };
                self.row(target)[thread].set(self.row(rows[column])[first + 8 * matrix + row].get());
            }
        }
    }

    pub(super) fn ballot(&self, source: Register, target: Register, site: Site, threads: &[Thread]) -> Result<()> {
        self.check_warps(site, threads)?;
        let (votes, results) = (self.row(source), self.row(target));
        for warp in warps(threads) {
            let bits = indices(warp).map(|thread| votes[thread].get() << (thread % WARP)).sum();
            indices(warp).for_each(|thread| results[thread].set(bits));
        }
        Ok(())
    }

    /// Sums are rounded once. The hardware does not say how it rounds them.
    pub(super) fn mma(&self, mma: &Mma, threads: &[Thread]) -> Result<()> {
        self.check_warps(mma.site, threads)?;
        for first in warps(threads).filter(|warp| warp.len() == WARP).map(|warp| usize::from(warp[0])) {
            let cell = |register: Register, lane: usize| &self.row(register)[first + lane];
            let factor = |register, lane| Scalar::from_bits(mma.element, cell(register, lane).get()).to_f64();
            // The rows of the one factor, and the columns of the other.
            let (mut rows, mut columns) = ([[0.0; 16]; 16], [[0.0; 16]; 8]);
            for lane in 0..WARP {
                let (g, c) = (lane / 4, lane % 4 * 2);
                for (i, &register) in mma.lhs.iter().enumerate() {
                    rows[g + i / 2 % 2 * 8][c + i % 2 + i / 4 * 8] = factor(register, lane);
                }
                for (i, &register) in mma.rhs.iter().enumerate() {
                    columns[g][c + i % 2 + i / 2 * 8] = factor(register, lane);
                }
            }
            for lane in 0..WARP {
                for (i, (&sum, &target)) in mma.sums.iter().zip(&mma.targets).enumerate() {
                    let (row, column) = (&rows[lane / 4 + i / 2 * 8], &columns[lane % 4 * 2 + i % 2]);
                    let start = f64::from(f32::from_bits(cell(sum, lane).get() as u32));
                    let total = row.iter().zip(column).fold(start, |total, (x, y)| total + x * y);
                    cell(target, lane).set((total as f32).to_bits().into());
                }
            }
        }
        Ok(())
    }
}

pub(super) fn warps(threads: &[Thread]) -> impl Iterator<Item = &[Thread]> {
    threads.chunk_by(|&one, &next| usize::from(one) / WARP == usize::from(next) / WARP)
}
