//! The driver for products of unsigned and signed bytes, which are summed in 32 bits.
//!
//! Where both inputs hold the depth in runs of four adjacent bytes, each run counts as one element and [`gemm`] does the
//! rest. Any other layout is a plain loop.

use super::nest::{Nest, Operands, iterations, walk};
use super::{Axis, MAX_AXES, gemm};
use crate::simd::quads::{ByteProducts, Portable, Quads, Word};
#[cfg(target_arch = "x86_64")]
use crate::simd::{avx2, quads_x86};
use crate::team::Team;

/// The bytes in a lane.
const QUAD: i64 = size_of::<Word>() as i64;

/// The operands of a product. The strides of the inputs count bytes.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub(super) unsigned: *const u8,
    pub(super) signed: *const i8,
    pub(super) out: *mut i32,
}

pub(super) type ContractBytes = unsafe fn(&Team, Bytes, &[Axis]);

/// The driver for each instruction set that the host has, fastest first.
pub(super) fn supported() -> impl Iterator<Item = ContractBytes> {
    let candidates: [(bool, ContractBytes); _] = [
        #[cfg(target_arch = "x86_64")]
        (quads_x86::Avx512Vnni::is_supported(), contract::<quads_x86::Avx512Vnni>),
        #[cfg(target_arch = "x86_64")]
        (quads_x86::AvxVnni::is_supported(), contract::<quads_x86::AvxVnni>),
        #[cfg(target_arch = "x86_64")]
        (avx2::is_supported(), contract::<quads_x86::Avx2>),
        (true, contract::<Portable>),
    ];
    candidates.into_iter().filter_map(|(supported, driver)| supported.then_some(driver))
}

unsafe fn contract<P: ByteProducts>(team: &Team, bytes: Bytes, axes: &[Axis]) {
    if axes.iter().any(|axis| axis.size <= 0 && axis.out != 0) {
        return;
    }
    let mut nest = Nest::EMPTY;
    let Some(quads) = in_quads(axes) else {
        nest.extend(axes);
        // SAFETY: the nest addresses the same elements as the axes.
        return unsafe { plain_loop(bytes, &nest) };
    };
    nest.extend(&quads[..axes.len()]);
    let operands = Operands::<Word> { lhs: bytes.unsigned.cast(), rhs: bytes.signed.cast(), out: bytes.out.cast() };
    // SAFETY: the words hold the same bytes as the axes address, and need no alignment.
    unsafe {
        if gemm::is_faster_swapped::<Quads<P, false>>(&nest) {
            nest.swap_inputs();
            gemm::multiply::<Quads<P, true>>(team, operands.swapped(), &nest);
        } else {
            gemm::multiply::<Quads<P, false>>(team, operands, &nest);
        }
    }
}

/// The axes with four steps of the depth as one element, if the layout allows that and the sums have terms.
fn in_quads(axes: &[Axis]) -> Option<[Axis; MAX_AXES]> {
    let is_run = |axis: &Axis| (axis.lhs, axis.rhs, axis.out) == (1, 1, 0) && axis.size % QUAD == 0;
    let run = axes.iter().position(is_run)?;
    let mut quads = [axes[run]; MAX_AXES];
    for (position, axis) in axes.iter().enumerate() {
        let is_whole = position == run || axis.size == 1 || (axis.lhs % QUAD, axis.rhs % QUAD) == (0, 0);
        if axis.size <= 0 || !is_whole {
            return None;
        }
        quads[position] = Axis { lhs: axis.lhs / QUAD, rhs: axis.rhs / QUAD, ..*axis };
    }
    quads[run] = Axis { size: axes[run].size / QUAD, ..axes[run] };
    Some(quads)
}

unsafe fn plain_loop(bytes: Bytes, nest: &Nest) {
    let terms = iterations(nest.depth());
    for first in walk(nest.outputs(), 0) {
        // SAFETY: the caller vouches for the elements that the nest addresses.
        unsafe {
            let products = walk(nest.depth(), 0).take(terms).map(|step| {
                let at = first + step;
                i32::from(*bytes.unsigned.offset(at.lhs)) * i32::from(*bytes.signed.offset(at.rhs))
            });
            *bytes.out.offset(first.out) = products.fold(0, i32::wrapping_add);
        }
    }
}
