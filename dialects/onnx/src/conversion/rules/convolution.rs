//! Convolutions. `graph.convolution` has its channels last, and the choice of layouts cancels the transposes later.

use super::normalization::for_channels;
use super::prelude::*;
use super::window::{Kind, Window, numbers};

operators! {
    "CausalConvWithState-27(input, weight, bias?, past_state?) activation dilation" in f32 => causal,
    "Col2Im-18(input, #image_shape, !block_shape) dilations pads strides" in f32 => columns_to_image,
    "Conv-1(X, W, B?) auto_pad dilations group kernel_shape pads strides" in f32 => |n, b| {
        let output = convolve(n, b, n.input(0)?, n.input(1)?)?;
        add_bias(b, output, n.optional(2)?)
    },
    "ConvTranspose-1(X, W, B?) auto_pad dilations group kernel_shape output_padding output_shape pads \
        strides" in f32 => transposed,
}

pub(super) fn add_bias(b: &mut Builder, image: Value, bias: Option<Value>) -> Result<Value> {
    let Some(bias) = bias else { return Ok(image) };
    let bias = for_channels(b, bias, image)?;
    broadcast::apply(b, Function::Add, &[image, bias])
}

fn groups(n: &Node) -> Result<i64> {
    n.optional_int("group")?.map_or(Ok(1), |_| n.count("group"))
}

fn window(n: &Node, b: &Builder, weights: Value) -> Result<Window> {
    match b.ty(weights).static_shape().as_deref() {
        Some([_, _, kernel @ ..]) => Window::new(n, kernel.to_vec(), Kind::Convolution),
        _ => bail!("the weights must have a static shape of rank 2 or more"),
    }
}

/// The convolution that a node's attributes describe.
pub(super) fn convolve(n: &Node, b: &mut Builder, image: Value, weights: Value) -> Result<Value> {
    let (window, (_, _, space)) = (window(n, b, weights)?, image_dims(b, image)?);
    let placement = window.place(b, &space)?;
    let (last, zero) = (space.len() + 1, b.constant(Scalar::int(b.ty(image).element(), 0)));
    let image = move_axis(b, image, 1, last)?;
    let image = pad_from(b, image, zero, 1, [&placement.low, &placement.high])?;
    let kernel = transpose(b, weights, &Vec::from_iter((2..=last).chain([1, 0])))?;
    correlate(b, [image, kernel], [window.strides, window.dilations], groups(n)?, &placement.counts)
}

/// Applies a kernel to an image whose channels are last. The result has these spatial sizes, and its channels second.
fn correlate(
    b: &mut Builder,
    [image, kernel]: [Value; 2],
    [strides, dilations]: [Vec<i64>; 2],
    groups: i64,
    space: &[Affine],
) -> Result<Value> {
    let (mut shape, last) = (b.ty(image).shape().to_vec(), space.len() + 1);
    shape[last] = b.ty(kernel).shape()[last - 1].zip(groups.into(), i64::saturating_mul);
    let image = cast(b, image, &shape)?;
    let output = make(b, graph::Convolution::state(image, kernel, strides, dilations, groups))?;
    let output = regroup(b, output, 1..last, space)?;
    move_axis(b, output, last, 1)
}

/// Spreads the image out by the strides, and applies the mirrored kernel.
fn transposed(n: &Node, b: &mut Builder) -> Result<Value> {
    let ([image, weights], groups) = (n.first()?, groups(n)?);
    let (window, (_, _, space)) = (window(n, b, weights)?, image_dims(b, image)?);
    let (rank, mut counts) = (window.kernel.len(), Vec::new());
    ensure!(space.len() == rank, "the image must have {rank} spatial dimensions");
    let extra = numbers(n, "output_padding", rank, 0)?;
    // It may start with the batch size and the number of channels.
    let wanted = n.ints("output_shape")?.map(|it| if it.len() == rank + 2 { it[2..].to_vec() } else { it });
    ensure!(wanted.as_ref().is_none_or(|it| it.len() == rank), "`output_shape` must have {rank} numbers");
    let mut edges = [vec![Affine::from(0); rank + 2], vec![Affine::from(0); rank + 2]];
    for (d, size) in space.into_iter().enumerate() {
        let whole = (size.clone() - 1) * window.strides[d] + extra[d] + window.extent(d);
        let [low, high] = match &wanted {
            None if !window.pads_to_same() => window.pads.each_ref().map(|edge| edge[d].into()),
            _ => {
                // What a larger `output_shape` adds comes at the end. `auto_pad` only removes.
                let excess = whole.clone() - wanted.as_ref().map_or(size * window.strides[d], |it| it[d].into());
                let removed = sizes::max(b, &excess, &0.into());
                let [low, high] = window.halves(b, removed);
                [low.clone(), if wanted.is_some() { excess - low } else { high }]
            }
        };
        counts.push(whole - &low - &high);
        (edges[0][d + 1], edges[1][d + 1]) =
            (low * -1 + window.extent(d) - 1, high * -1 + window.extent(d) - 1 + extra[d]);
    }
    let gaps = Vec::from_iter([1].iter().chain(&window.strides).chain(&[1]).map(|stride| stride - 1));
    let (image, zero) = (move_axis(b, image, 1, rank + 1)?, b.constant(Scalar::int(b.ty(image).element(), 0)));
    let image = pad(b, image, zero, &edges, &gaps)?;

    // A lone transpose of constant weights is made while compiling.
    let kernel = if groups == 1 {
        transpose(b, weights, &Vec::from_iter((2..rank + 2).chain([0, 1])))?
    } else {
        let grouped = split(b, weights, 0, groups)?;
        let kernel = transpose(b, grouped, &Vec::from_iter((3..rank + 3).chain([1, 0, 2])))?;
        merge(b, kernel, rank + 1..rank + 3)?
    };
    let kernel = reverse(b, kernel, (0..rank).collect())?;
    let output = correlate(b, [image, kernel], [vec![1; rank], window.dilations], groups, &counts)?;
    add_bias(b, output, n.optional(2)?)
}

fn causal(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let [input, weights] = n.first()?;
    let ([batch, _, length], [channels, _, taps]) = (dims(b, input)?, dims(b, weights)?);
    let (groups, dilation) = (fixed(&channels, "the number of channels")?, n.int("dilation", 1)?);
    let Some(history) = (fixed(&taps, "the size of the kernel")? - 1).checked_mul(dilation) else {
        bail!("the kernel is too wide")
    };
    let state = [batch, channels, history.into()];
    let past = n.optional(3)?.map_or_else(|| zeros(b, b.ty(input).element(), &state), Ok)?;
    let past = with_sizes(b, past, &state)?;
    let samples = concatenate(b, &[past, input], 2)?;
    let operands = [move_axis(b, samples, 1, 2)?, transpose(b, weights, &[2, 1, 0])?];
    let output = correlate(b, operands, [vec![1], vec![dilation]], groups.max(1), std::slice::from_ref(&length))?;
    let mut output = add_bias(b, output, n.optional(2)?)?;
    if n.choice("activation", "none silu swish")? != "none" {
        output = formula(b, [output], |[x]| x * x.logistic());
    }
    Ok(vec![output, narrow(b, samples, 2, length, history)?])
}

fn columns_to_image(n: &Node, b: &mut Builder) -> Result<Value> {
    let (input, space, Some(block)) = (n.input(0)?, n.sizes(b, 1)?, n.integers(b, 2)?) else {
        bail!("it needs `block_shape`")
    };
    let (window, [batch, depth, _], rank) = (Window::new(n, block, Kind::Convolution)?, dims(b, input)?, space.len());
    let (placement, kernel) = (window.place(b, &space)?, index::constants(&window.kernel));
    let (area, points) = (sizes::product(b, &kernel), [kernel, placement.counts].concat());
    let planes = [batch, sizes::div(b, &depth, &area)];
    // The dimensions that are indexed go first, and the batch and the channels after them.
    let (to_back, to_front) =
        (Vec::from_iter((2..2 * rank + 2).chain([0, 1])), Vec::from_iter([rank, rank + 1].into_iter().chain(0..rank)));
    let updates = reshape(b, input, &[&planes[..], &points].concat())?;
    let updates = transpose(b, updates, &to_back)?;
    let mut indices = Vec::new();
    for d in 0..rank {
        let positions = [iota(b, &points, d, Element::I64)?, iota(b, &points, rank + d, Element::I64)?];
        indices.push(formula(b, positions, |[tap, place]| {
            tap * window.dilations[d] + place * window.strides[d] - window.pads[0][d]
        }));
    }
    let target = zeros(b, b.ty(input).element(), &[&space[..], &planes].concat())?;
    let image = scatter(b, target, &indices, updates, Some(Function::Add))?;
    transpose(b, image, &to_front)
}
