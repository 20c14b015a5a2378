//! Products of bytes, on each instruction set of the host.

use super::fenced::{Fence, fenced};
use super::harness::{Case, Random};
use super::{axis, einsum};
use crate::contract::bytes::{Bytes, supported};
use crate::contract::{Axis, SCRATCH_BYTES};
use crate::team::Members;

/// The strides must not be negative. `byte` gives the bits of the left input, and then those of the right one.
fn check_with(axes: &[Axis], mut byte: impl FnMut() -> u8) {
    let mut case = Case::new(axes, || byte().into());
    let unsigned: Vec<_> = case.lhs.values.iter().map(|&value| value as u8).collect();
    let signed: Vec<_> = case.rhs.values.iter().map(|&value| (value as u8).cast_signed()).collect();
    case.rhs.values = signed.iter().map(|&value| value.into()).collect();
    let expected: Vec<_> = case.reference().into_iter().map(|sum| sum as i64 as i32).collect();

    let members = Members::new(2, 0, SCRATCH_BYTES).unwrap();
    for (index, driver) in supported().enumerate() {
        let actual = fenced(&unsigned, Fence::After, |unsigned| {
            fenced(&signed, Fence::After, |signed| {
                fenced(&vec![-1; expected.len()], Fence::After, |out| {
                    let bytes = Bytes { unsigned: unsigned.as_ptr(), signed: signed.as_ptr(), out: out.as_mut_ptr() };
                    // SAFETY: the buffers span what the axes address, and the team has scratch.
                    unsafe { driver(&members.all(), bytes, axes) };
                    out.to_vec()
                })
            })
        });
        assert!(actual == expected, "instruction set {index} is wrong for {axes:?}");
    }
}

fn check(axes: &[Axis]) {
    let mut random = Random(4);
    check_with(axes, || random.below(256) as u8);
}

#[test]
fn runs_of_four_in_any_shape() {
    let mut random = Random(5);
    for _ in 0..60 {
        let sizes = [4 + 4 * random.below(12), 1 + random.below(20), 1 + random.below(70)].map(|size| size as i64);
        check(&einsum(random.pick(&["mk,nk->mn", "mk,nk->nm"]), &sizes));
    }
    check(&einsum("bmk,bnk->bmn", &[3, 2052, 7, 18]));
}

#[test]
fn weights_in_panels() {
    check(&einsum("mkq,pknq->mpn", &[20, 9, 64, 3, 4]));
    check(&einsum("pknq,mkq->mpn", &[20, 9, 64, 3, 4]));
}

#[test]
fn other_layouts_and_empty_sums() {
    check(&einsum("mk,kn->mn", &[8, 5, 6]));
    check(&einsum("mk,nk->mn", &[7, 5, 6]));
    check(&[axis(3, 5, 0, 1), axis(4, 1, 1, 0)]);
    check(&[axis(3, 4, 0, 1), axis(0, 1, 1, 0)]);
}

#[test]
fn the_largest_products_do_not_saturate_and_their_sums_wrap() {
    let (depth, mut drawn) = (70_000, 0);
    check_with(&einsum("mk,nk->mn", &[depth, 2, 2]), || {
        drawn += 1;
        if drawn <= 2 * depth { 255 } else { 128 }
    });
}
