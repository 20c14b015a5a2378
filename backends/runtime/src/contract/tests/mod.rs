mod bytes;
mod fenced;
mod harness;

use self::harness::{Case, Random, all_instruction_sets, host_instruction_sets};
use super::gemm::is_faster_swapped;
use super::nest::{Loop, Nest};
use super::{Axis, MAX_AXES};
use crate::simd::portable::Portable;

/// The axes of an einsum such as `"mk,kn->mn"` on dense row-major operands. Sizes go in alphabetical order.
fn einsum(formula: &str, sizes: &[i64]) -> Vec<Axis> {
    let mut letters: Vec<char> = formula.chars().filter(char::is_ascii_lowercase).collect();
    letters.sort_unstable();
    letters.dedup();
    assert_eq!(letters.len(), sizes.len());
    let size = |letter| sizes[letters.binary_search(&letter).unwrap()];
    let (inputs, out) = formula.split_once("->").unwrap();
    let (lhs, rhs) = inputs.split_once(',').unwrap();
    let axis = |&letter: &char| {
        let stride =
            |operand: &str| operand.split_once(letter).map_or(0, |(_, inner)| inner.chars().map(size).product());
        Axis { size: size(letter), lhs: stride(lhs), rhs: stride(rhs), out: stride(out) }
    };
    letters.iter().map(axis).collect()
}

fn axis(size: i64, lhs: i64, rhs: i64, out: i64) -> Axis {
    Axis { size, lhs, rhs, out }
}

const TRANSPOSITIONS: [&str; 5] = ["mk,kn->mn", "mk,nk->mn", "km,kn->mn", "km,nk->mn", "mk,kn->nm"];

fn check(axes: &[Axis]) {
    Case::exact(axes).check(&all_instruction_sets(), 1);
}

#[test]
fn matrix_products_of_odd_sizes() {
    let mut random = Random(2);
    for _ in 0..150 {
        let sizes = [1 + random.below(40), 1 + random.below(20), 1 + random.below(70)].map(|size| size as i64);
        check(&einsum(random.pick(&TRANSPOSITIONS), &sizes));
    }
}

#[test]
fn matrix_products_of_several_slabs_and_blocks() {
    for formula in TRANSPOSITIONS {
        check(&einsum(formula, &[516, 7, 19]));
        for sizes in [[515, 23, 83], [3, 20, 1100], [600, 3, 270], [512, 131, 9], [2, 777, 5]] {
            Case::exact(&einsum(formula, &sizes)).check(&host_instruction_sets(), 1);
        }
    }
}

#[test]
fn weights_in_panels() {
    for rows in [1, 5, 20] {
        Case::exact(&einsum("mk,pkn->mpn", &[530, rows, 64, 3])).check(&host_instruction_sets(), 2);
    }
    check(&einsum("mk,pkn->mpn", &[9, 7, 32, 3]));
}

#[test]
fn tall_matrices_with_short_rows() {
    let mut random = Random(6);
    for (depth, columns) in (2..=17).flat_map(|depth| (1..=9).map(move |columns| (depth, columns))) {
        let formula = random.pick(&["mk,kn->mn", "mk,nk->mn", "kn,mk->mn"]);
        let axes = einsum(formula, &[depth, 32 + random.below(60) as i64, columns]);
        Case::exact(&axes).check(&host_instruction_sets(), 1);
    }
    Case::exact(&einsum("mk,kn->mn", &[3, 100_001, 3])).check(&host_instruction_sets(), 3);
}

/// One long sum for each driver, with outputs that fit the totals and outputs that do not.
fn long_sums() -> [Vec<Axis>; 7] {
    [
        einsum("k,k->", &[3_000_017]),
        einsum("mk,k->m", &[700_001, 5]),
        einsum("km,k->m", &[900_001, 3]),
        einsum("km,k->m", &[9001, 300]),
        einsum("km,kn->mn", &[200_003, 7, 9]),
        vec![axis(1500, 7, 3, 0), axis(1600, 1, 1, 0), axis(2, 1, 0, 1)],
        vec![axis(2100, 2, 1, 0), axis(33_000, 1, 0, 1)],
    ]
}

#[test]
fn long_sums_are_cut_into_blocks() {
    for axes in long_sums() {
        let mut random = Random(3);
        Case::new(&axes, || random.below(3) as f64 - 1.0).check(&host_instruction_sets(), 2);
    }
}

#[test]
fn long_sums_do_not_drift() {
    let tenth = f64::from(0.1_f32);
    for axes in long_sums() {
        let terms: i64 = axes.iter().filter(|axis| axis.out == 0).map(|axis| axis.size).product();
        for contractions in host_instruction_sets() {
            let sums = Case::new(&axes, || tenth).run(&contractions, 1);
            for (sums, tolerance) in sums.iter().zip([1e-5, 2e-14]) {
                let error = sums[0] / (terms as f64 * tenth * tenth) - 1.0;
                assert!(error.abs() < tolerance, "{error} for {axes:?}");
            }
        }
    }
}

#[test]
fn a_long_sum_stays_infinite() {
    let (axes, mut first) = (einsum("k,k->", &[5_000_000]), Some(f64::INFINITY));
    Case::new(&axes, || first.take().unwrap_or(1.0)).check(&host_instruction_sets(), 1);
}

#[test]
fn few_rows_or_columns() {
    for formula in TRANSPOSITIONS {
        for few in 2..=5 {
            check(&einsum(formula, &[131, few, 9]));
            check(&einsum(formula, &[131, 9, few]));
        }
    }
}

#[test]
fn matrix_vector_products() {
    for formula in ["mk,k->m", "km,k->m", "k,mk->m", "k,km->m"] {
        for depth in [1, 3, 8, 37] {
            for rows in [1, 2, 7, 48, 127, 255] {
                check(&einsum(formula, &[depth, rows]));
            }
        }
    }
}

#[test]
fn batches_and_degenerate_products() {
    for formula in ["bmk,bkn->bmn", "mkb,knb->mnb", "bmk,bk->bmn", "bk,bk->bmn", "bmkn,nk->bm", "bmkn,->b", "bm,kn->"] {
        check(&einsum(formula, &[19, 9, 3, 5]));
    }
    check(&einsum("k,k->", &[203]));
    check(&einsum("m,n->mn", &[13, 21]));
    check(&[]);
}

#[test]
fn convolutions() {
    // Groups, then input and output channels per group, stride, dilation and the width of the output.
    for [groups, inputs, outputs, stride, dilation, width] in
        [[1, 5, 17, 1, 1, 9], [1, 3, 8, 2, 1, 5], [2, 4, 6, 1, 2, 16], [19, 1, 1, 1, 1, 18], [5, 1, 2, 2, 2, 11]]
    {
        let (images, height, window) = (2, 3, 3);
        let padded = |size| (size - 1) * stride + (window - 1) * dilation + 1;
        let (rows, columns) = (padded(height), padded(width));

        let (pixel, out_pixel) = (groups * inputs, groups * outputs);
        check(&[
            axis(images, rows * columns * pixel, 0, height * width * out_pixel),
            axis(height, stride * columns * pixel, 0, width * out_pixel),
            axis(width, stride * pixel, 0, out_pixel),
            axis(groups, inputs, outputs, outputs),
            axis(outputs, 0, 1, 1),
            axis(window, dilation * columns * pixel, window * inputs * out_pixel, 0),
            axis(window, dilation * pixel, inputs * out_pixel, 0),
            axis(inputs, 1, out_pixel, 0),
        ]);

        let (plane, out_plane, filter) = (rows * columns, height * width, inputs * window * window);
        check(&[
            axis(images, pixel * plane, 0, out_pixel * out_plane),
            axis(groups, inputs * plane, outputs * filter, outputs * out_plane),
            axis(outputs, 0, filter, out_plane),
            axis(height, stride * columns, 0, width),
            axis(width, stride, 0, 1),
            axis(inputs, plane, window * window, 0),
            axis(window, dilation * columns, window, 0),
            axis(window, dilation, 1, 0),
        ]);
    }
}

/// Strides for an operand in a random order, some with gaps, reversed, absent or, for an input, overlapping.
fn random_strides(random: &mut Random, sizes: &[i64], may_overlap: bool) -> Vec<i64> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    random.shuffle(&mut order);
    let (mut strides, mut span) = (vec![0_i64; sizes.len()], 1);
    for index in order {
        strides[index] = match random.below(12) {
            0..4 => 0,
            4 => -span,
            5 => span + 1,
            6 if may_overlap => random.pick(&[-2, -1, 1, 1, 3]),
            _ => span,
        };
        span += strides[index].abs() * (sizes[index] - 1).max(0);
    }
    strides
}

#[test]
fn random_strides_and_ranks() {
    let mut random = Random(3);
    for _ in 0..1200 {
        let rank = random.pick(&[1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8, MAX_AXES]);
        let mut budget = 4096;
        let mut size = |_| {
            let size = if rank > 6 { random.pick(&[1, 2, 2, 2, 3]) } else { random.pick(&[1, 2, 3, 5, 8, 9, 16, 35]) };
            let size = budget.min(size);
            budget /= size;
            if random.below(100) == 0 { 0 } else { size }
        };
        let sizes: Vec<i64> = (0..rank).map(&mut size).collect();
        let [lhs, rhs, out] = [true, true, false].map(|input| random_strides(&mut random, &sizes, input));
        check(&(0..rank).map(|index| axis(sizes[index], lhs[index], rhs[index], out[index])).collect::<Vec<_>>());
    }
}

#[test]
fn empty_sums_are_zero_and_empty_outputs_untouched() {
    check(&[axis(3, 1, 0, 5), axis(4, 0, 1, 1), axis(0, 3, 4, 0)]);
    check(&[axis(0, 1, 0, 5), axis(4, 0, 1, 1), axis(2, 3, 4, 0)]);
}

#[test]
fn special_values_reach_only_their_own_sums() {
    for formula in TRANSPOSITIONS {
        for sizes in [[11, 7, 19], [11, 1, 19], [1, 7, 19]] {
            let axes = einsum(formula, &sizes);
            let mut random = Random(4);
            let value = || if random.below(30) == 0 { random.pick(&[f64::NAN, f64::INFINITY]) } else { 1.0 };
            Case::new(&axes, value).check(&all_instruction_sets(), 1);
            // A product of zeros may be negative, and a sum that starts from `+0.0` is not.
            Case::new(&axes, || random.pick(&[0.0, -0.0])).check(&all_instruction_sets(), 1);
        }
    }
}

/// Large enough for threads: depthwise, tiles, streamed tiles, and blocks and slices of both unpacked forms.
fn threaded_cases() -> [Vec<Axis>; 9] {
    [
        einsum("bkc,bmkc->bmc", &[2, 37, 13, 301]),
        einsum("mk,kn->mn", &[70, 130, 45]),
        einsum("bkm,bnk->bmn", &[3, 40, 25, 100]),
        einsum("mk,kn->mn", &[130, 3, 530]),
        einsum("mk,k->m", &[101, 1203]),
        einsum("km,k->m", &[45, 2500]),
        einsum("km,k->m", &[5003, 21]),
        einsum("bmk,bk->mb", &[2, 20001, 3]),
        einsum("k,k->", &[110_003]),
    ]
}

#[test]
fn threads_compute_the_right_result() {
    for axes in threaded_cases() {
        Case::exact(&axes).check(&host_instruction_sets(), 3);
    }
}

#[test]
fn threads_do_not_change_rounding() {
    for axes in threaded_cases() {
        let mut random = Random(5);
        let case = Case::new(&axes, || random.below(1 << 30) as f64 / 1e9 - 0.5);
        for contractions in host_instruction_sets() {
            let alone = case.run(&contractions, 1);
            for threads in [2, 7] {
                assert!(case.run(&contractions, threads) == alone, "{threads} threads on {axes:?}");
            }
        }
    }
}

#[test]
fn adjacent_axes_merge() {
    let mut nest = Nest::EMPTY;
    nest.extend(&einsum("badcf,dce->baef", &[2, 3, 4, 5, 6, 1]));
    let sizes = |loops: &[Loop]| loops.iter().map(|each| each.size).collect::<Vec<_>>();
    assert_eq!([nest.batch(), nest.rows(), nest.columns(), nest.depth()].map(sizes), [&[][..], &[6], &[6], &[20]]);
}

#[test]
fn vectors_follow_the_adjacent_side_of_large_weights() {
    for rows in 7..=64 {
        for [depth, columns] in [[384, 384], [384, 1536], [1536, 384]] {
            let mut nest = Nest::EMPTY;
            nest.extend(&einsum("mk,kn->mn", &[depth, rows, columns]));
            assert!(!is_faster_swapped::<Portable<f32, 8, 2>>(&nest), "{rows}x{depth}x{columns}");
            nest.swap_inputs();
            assert!(is_faster_swapped::<Portable<f32, 8, 2>>(&nest), "{rows}x{depth}x{columns}, transposed");
        }
    }
}
