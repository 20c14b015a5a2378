//! Splits a transposed convolution into one plain convolution for each phase of its result.
//!
//! ```text
//! %p = graph.pad %x with %zero interior [0, 1, 0]       %even = graph.convolution %x, %w[0, 2, ...]
//! %y = graph.convolution %p, %w                    =>   %odd = graph.convolution %x, %w[1, 3, ...]
//!                                                       %y = the two, interleaved
//! ```
//!
//! The image is spread out with zeros, and each position of the result meets its elements at only some taps of the kernel. A
//! stride of `s` so saves all but one in `s` products, and the spread image is never stored. A tap that is infinite or NaN no
//! longer meets the zeros, as in XLA and ONNX Runtime, so it is not legal under strict floating point. The checks must be
//! explicit.

use terrace_core::{Affine, Body, Builder, Result, Scalar, Tensor, Value, for_each_index, row_major_strides};
use terrace_dialects::graph::{Broadcast, Convolution, Pad, Reshape, Reverse, Slice, Update};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::conversions::dense;
use crate::{Options, Pass};

pub(crate) static SPLIT_PHASES: Pass =
    Pass::on_functions("split-phases", "Splits transposed convolutions into plain ones that skip the zeros", run);

/// The most convolutions that one becomes. A guard on compile time.
const MAX_PHASES: i64 = 64;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for convolution in body.find::<Convolution>() {
        if let Some(spread) = Spread::of(&mut Builder::before(body, convolution), convolution) {
            let inputs: Vec<_> = body.operands(convolution.op()).iter().filter_map(|&it| body.definer(it)).collect();
            split(&mut Builder::before(body, convolution), convolution, &spread)?;
            body.erase_dead(&inputs);
        }
    }
    Ok(())
}

/// An image with zeros between its elements. The lists have an entry for each of its dimensions.
struct Spread {
    image: Value,
    /// How far apart the elements are.
    steps: Vec<i64>,
    /// The zeros before the first element, or else minus the positions that are cut off.
    low: Vec<i64>,
    /// At least as many as the zeros after the last.
    high: Vec<i64>,
}

impl Spread {
    fn of(b: &mut Builder, convolution: Convolution) -> Option<Self> {
        let mut padded = convolution.image(b);
        let (rank, mut cut) = (b.ty(padded).rank(), None);
        if let Some(input) = b.producer::<Reshape>(padded).map(|cast| cast.input(b)) {
            padded = Some(input).filter(|&input| shape::sizes(b, input) == shape::sizes(b, padded))?;
        }
        if let Some(slice) = b.producer::<Slice>(padded).filter(|it| it.strides(b).iter().all(|&stride| stride == 1)) {
            cut = Some(slice.offsets(b).iter().map(Affine::as_constant).collect::<Option<Vec<_>>>()?);
            padded = slice.input(b);
        }
        let pad =
            b.producer::<Pad>(padded).filter(|pad| b.splat_value(pad.fill(b)).is_some_and(|it| it.bits() == 0))?;
        let steps: Vec<_> = pad.interior(b).into_iter().map(|gap| gap.saturating_add(1)).collect();
        let low: Vec<_> = (0..rank).map(|d| pad.low(b)[d] - cut.as_ref().map_or(0, |cut| cut[d])).collect();

        let phases = steps.iter().fold(1, |phases: i64, &step| phases.saturating_mul(step));
        let (strides, dilations) = (convolution.strides(b), convolution.dilations(b));
        let slides_evenly = (1..rank - 1).all(|d| steps[d] == 1 || (strides[d - 1], dilations[d - 1]) == (1, 1));
        let is_only_spatial = steps[0] == 1 && steps[rank - 1] == 1;
        let suits = (2..=MAX_PHASES).contains(&phases) && slides_evenly && is_only_spatial;
        suits.then(|| Self { image: pad.input(b), steps, low, high: pad.high(b) })
    }
}

/// The taps of a kernel that meet elements in one phase, along one dimension.
#[derive(Clone, Copy)]
struct Taps {
    first: i64,
    count: i64,
    /// The element that the first tap meets at the first position of the phase. It may lie outside the image.
    element: i64,
}

impl Taps {
    fn new(phase: i64, step: i64, low: i64, taps: i64) -> Self {
        let first = (low - phase).rem_euclid(step);
        Self { first, count: (taps - first + step - 1) / step, element: (phase + first - low) / step }
    }
}

fn split(b: &mut Builder, convolution: Convolution, spread: &Spread) -> Result<()> {
    let Spread { steps, low, high, .. } = spread;
    let (kernel_shape, rank) = (convolution.kernel_shape(b), steps.len());
    let (element, sizes) = (b.ty(spread.image).element(), shape::sizes(b, convolution.result(b)));
    let is_spread = |d: &usize| steps[*d] > 1;

    // Every phase gets as many positions as the first, so the last ones may reach a little further.
    let counts: Vec<_> = (0..rank).map(|d| index::ceil_div(b, &sizes[d], steps[d])).collect();
    let (mut before, mut after) = (Vec::from_iter((0..rank).map(|d| low[d].max(0) / steps[d])), high.clone());
    for d in (0..rank).filter(is_spread) {
        let reaches = (0..steps[d]).map(|phase| Taps::new(phase, steps[d], low[d], kernel_shape[d - 1]));
        after[d] = reaches.map(|taps| taps.element + taps.count - 1).fold(high[d] / steps[d] + 2, i64::max);
    }
    let zero = b.constant(Scalar::int(element, 0));
    let mut window = shape::sizes(b, convolution.image(b));
    let image = Pad::build(b, spread.image, zero, before.clone(), after, vec![0; rank]);
    (0..rank).filter(|d| !is_spread(d)).for_each(|d| before[d] -= low[d]);

    // Each phase starts inside it, even if the result is empty.
    let mut whole = counts.clone();
    for d in (0..rank).filter(is_spread) {
        whole[d] = index::max(b, &(counts[d].clone() * steps[d]), &steps[d].into());
    }
    let mut result = Empty::of(b, &whole, element);
    for_each_index(steps, |phase| {
        let (mut start, mut firsts, mut taps_shape) = (before.clone(), vec![0; rank], kernel_shape.clone());
        for d in (0..rank).filter(is_spread) {
            let taps = Taps::new(phase[d], steps[d], low[d], kernel_shape[d - 1]);
            (firsts[d - 1], taps_shape[d - 1]) = (taps.first, taps.count);
            (start[d], window[d]) = (before[d] + taps.element, counts[d].clone() + taps.count - 1);
        }
        let part = if taps_shape[..rank - 2].contains(&0) {
            Broadcast::fill(b, zero, &counts)
        } else {
            let kernel = taps_of(b, convolution.kernel(b), &firsts, &taps_shape, &[&steps[1..], &[1]].concat())?;
            let image = Slice::window(b, image, &index::constants(&start), &window);
            let (strides, dilations, groups) =
                (convolution.strides(b), convolution.dilations(b), convolution.groups(b));
            let part = Convolution::build(b, image, kernel, strides, dilations, groups);
            Reshape::build(b, part, &counts)
        };
        result = Update::build(b, result, part, &index::constants(phase), steps.clone(), false);
        Result::<()>::Ok(())
    })?;
    if whole != sizes {
        result = Slice::window(b, result, &vec![Affine::default(); rank], &sizes);
    }
    b.replace(convolution, [result]);
    Ok(())
}

/// A slice of a kernel along its spatial dimensions. That of a constant, even a mirrored one, is a constant.
fn taps_of(b: &mut Builder, kernel: Value, firsts: &[i64], shape: &[i64], steps: &[i64]) -> Result<Value> {
    let space = shape.len() - 2;
    let (source, mirrored) = match b.producer::<Reverse>(kernel) {
        Some(reverse) => (reverse.input(b), reverse.dimensions(b)),
        None => (kernel, Vec::new()),
    };
    let weights = dense(b, source).filter(|_| mirrored.iter().all(|&d| d < space));
    let Some((weights, bytes)) = weights.as_ref().and_then(|weights| Some((weights, weights.bytes()?))) else {
        return Ok(Slice::build(b, kernel, &index::constants(firsts), &index::constants(shape), steps.to_vec(), false));
    };
    let (whole, mut chosen) = (&weights.shape()[..space], Vec::new());
    let (strides, tap_bytes) = (row_major_strides(whole), bytes.len() / whole.iter().product::<i64>() as usize);
    for_each_index(&shape[..space], |index| {
        let position = |d: usize| {
            let tap = firsts[d] + index[d] * steps[d];
            strides[d] * if mirrored.contains(&d) { whole[d] - 1 - tap } else { tap }
        };
        chosen.extend_from_slice(&bytes[(0..space).map(position).sum::<i64>() as usize * tap_bytes..][..tap_bytes]);
        Result::<()>::Ok(())
    })?;
    Ok(b.constant(Tensor::from_bytes(weights.element(), shape, &chosen)?))
}
