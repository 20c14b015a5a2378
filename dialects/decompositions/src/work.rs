//! An algorithm's operands, results and scratch space. It reads the operands in order, and writes the results in order.

use std::mem::{self, MaybeUninit};
use std::slice;

use bytemuck::Pod;
use faer::dyn_stack::{MemStack, StackReq};
use faer::{MatMut, MatRef};

use crate::number::{Number, largest_part, unit_scale};
use crate::{Failure, Problem, Scratch};

/// A cache line, so that no result depends on where the scratch space lies.
const ALIGNMENT: usize = 64;

/// The scratch space that an algorithm needs.
pub(crate) struct Room {
    /// How many `f64`s it takes for its own arrays.
    pub(crate) numbers: usize,
    /// What it lends to faer.
    pub(crate) lent: StackReq,
}

impl Room {
    /// Room for so many numbers of a type.
    pub(crate) fn of<T: Number>(count: usize) -> Self {
        Self { numbers: count * T::PARTS, lent: StackReq::EMPTY }
    }

    pub(crate) fn bytes(&self) -> usize {
        StackReq::new_aligned::<f64>(self.numbers, ALIGNMENT).and(self.lent).unaligned_bytes_required()
    }
}

pub(crate) struct Work<'a, 'data> {
    is_single: bool,
    operands: slice::Iter<'a, &'a [u8]>,
    results: slice::IterMut<'a, &'data mut [u8]>,
    free: &'a mut [f64],
    /// The scratch space for faer.
    pub(crate) stack: &'a mut MemStack,
}

impl<'a, 'data> Work<'a, 'data> {
    pub(crate) fn with<R>(
        problem: Problem,
        (operands, results): (&[&[u8]], &mut [&'data mut [u8]]),
        (scratch, memory): (Scratch, &mut [MaybeUninit<u8>]),
        run: impl FnOnce(&mut Work<'_, 'data>) -> R,
    ) -> R {
        let (mut numbers, stack) = MemStack::new(memory).make_aligned_with(scratch.numbers, ALIGNMENT, |_| 0.0);
        let (operands, results) = (operands.iter(), results.iter_mut());
        run(&mut Work { is_single: problem.is_single, operands, results, free: &mut numbers, stack })
    }

    /// A list of zeros.
    pub(crate) fn list<T: Pod>(&mut self, count: usize) -> &'a mut [T] {
        let (taken, rest) = mem::take(&mut self.free).split_at_mut(count * size_of::<T>() / size_of::<f64>());
        self.free = rest;
        bytemuck::cast_slice_mut(taken)
    }

    /// The numbers from 0 up to `count`.
    pub(crate) fn positions(&mut self, count: usize) -> &'a mut [u64] {
        let positions = self.list(count);
        positions.iter_mut().zip(0..).for_each(|(position, number)| *position = number);
        positions
    }

    /// A matrix of zeros, with contiguous columns.
    pub(crate) fn zeros<T: Number>(&mut self, rows: usize, columns: usize) -> MatMut<'a, T> {
        MatMut::from_column_major_slice_mut(self.list(rows * columns), rows, columns)
    }

    /// The next operand, as a list.
    pub(crate) fn read_list<T: Number>(&mut self, count: usize) -> &'a mut [T] {
        let list = self.list(count);
        let parts: &mut [f64] = bytemuck::cast_slice_mut(list);
        for part in 0..T::PARTS {
            self.read_part(0, count, |at, x| parts[at * T::PARTS + part] = x);
            self.operands.next();
        }
        list
    }

    /// The next operand, as a matrix with contiguous columns.
    pub(crate) fn read<T: Number>(&mut self, rows: usize, columns: usize) -> MatMut<'a, T> {
        let list = self.list(rows * columns);
        let parts: &mut [f64] = bytemuck::cast_slice_mut(list);
        for part in 0..T::PARTS {
            for i in 0..if columns == 0 { 0 } else { rows } {
                self.read_part(i * columns, columns, |j, x| parts[(j * rows + i) * T::PARTS + part] = x);
            }
            self.operands.next();
        }
        MatMut::from_column_major_slice_mut(list, rows, columns)
    }

    /// Visits `count` elements of the next real array, from `start` on.
    fn read_part(&self, start: usize, count: usize, mut visit: impl FnMut(usize, f64)) {
        let bytes = self.operands.as_slice()[0];
        if self.is_single {
            let elements = &bytes.as_chunks().0[start..][..count];
            elements.iter().enumerate().for_each(|(at, &x)| visit(at, f32::from_ne_bytes(x).into()));
        } else {
            let elements = &bytes.as_chunks().0[start..][..count];
            elements.iter().enumerate().for_each(|(at, &x)| visit(at, f64::from_ne_bytes(x)));
        }
    }

    /// Fills the next result from its element at each row and column.
    pub(crate) fn write_with<T: Number>(&mut self, columns: usize, element: impl Fn(usize, usize) -> T) {
        self.write_part(columns, |i, j| element(i, j).re());
        if !T::IS_REAL {
            self.write_part(columns, |i, j| element(i, j).im());
        }
    }

    pub(crate) fn write<T: Number>(&mut self, matrix: MatRef<T>) {
        self.write_with(matrix.ncols(), |i, j| matrix[(i, j)]);
    }

    pub(crate) fn write_list<T: Number>(&mut self, list: &[T]) {
        self.write_with(list.len(), |_, j| list[j]);
    }

    pub(crate) fn write_positions(&mut self, positions: &[u64]) {
        self.next_result().copy_from_slice(bytemuck::cast_slice(positions));
    }

    fn write_part(&mut self, columns: usize, element: impl Fn(usize, usize) -> f64) {
        fn fill<const N: usize>(bytes: &mut [u8], columns: usize, element: impl Fn(usize, usize) -> [u8; N]) {
            for (i, row) in bytes.as_chunks_mut().0.chunks_mut(columns.max(1)).enumerate() {
                row.iter_mut().enumerate().for_each(|(j, slot)| *slot = element(i, j));
            }
        }
        if self.is_single {
            fill(self.next_result(), columns, |i, j| (element(i, j) as f32).to_ne_bytes());
        } else {
            fill(self.next_result(), columns, |i, j| element(i, j).to_ne_bytes());
        }
    }

    fn next_result(&mut self) -> &mut [u8] {
        self.results.next().expect("the table counts the results")
    }
}

/// A column of a matrix whose columns are contiguous.
pub(crate) fn column<'a, T>(matrix: MatRef<'a, T>, j: usize) -> &'a [T] {
    matrix.col(j).try_as_col_major().expect("the columns are contiguous").as_slice()
}

/// As [`column`], for writing.
pub(crate) fn column_mut<'a, T>(matrix: MatMut<'a, T>, j: usize) -> &'a mut [T] {
    matrix.col_mut(j).try_as_col_major_mut().expect("the columns are contiguous").as_slice_mut()
}

/// Scales a matrix by a power of two, so that no square of an element that matters overflows or underflows. Gives the
/// factor that undoes the scaling.
pub(crate) fn normalize_scale<T: Number>(mut matrix: MatMut<T>) -> Result<f64, Failure> {
    let columns = 0..matrix.ncols();
    let is_finite = |x: &T| x.re().is_finite() && x.im().is_finite();
    if !columns.clone().all(|j| column(matrix.as_ref(), j).iter().all(is_finite)) {
        return Err(Failure);
    }
    let scale = unit_scale(columns.clone().map(|j| largest_part(column(matrix.as_ref(), j))).fold(0.0, f64::max));
    columns.for_each(|j| column_mut(matrix.as_mut(), j).iter_mut().for_each(|x| *x = x.times(scale)));
    Ok(scale.recip())
}
