//! Operators that read images at coordinates which are data.

use super::prelude::*;
use super::resize::filter;

operators! {
    "AffineGrid-20(theta, #size) align_corners" in f32 => affine_grid,
    "GridSample-16(X, grid) align_corners mode padding_mode" in f32 => grid_sample,
}

fn affine_grid(n: &Node, b: &mut Builder) -> Result<Value> {
    let (theta, sizes, aligns) = (n.input(0)?, n.sizes(b, 1)?, n.flag("align_corners", false)?);
    let ([_, _, space @ ..], element) = (&sizes[..], b.ty(theta).element()) else { bail!("its `size` is too short") };
    let mut point = vec![fill(b, Scalar::int(element, 1), space)?];
    for (d, size) in space.iter().enumerate() {
        let operands = [iota(b, space, d, element)?, size_tensor(b, size, element)];
        let coordinate = map(b, operands, |[i, size]| {
            // A single point cannot lie in both corners. ONNX Runtime puts it in the last.
            let from_edge =
                if aligns { (i * 2.0 / (size - 1.0)).unless(size.eq(1.0), 2.0) } else { (i * 2.0 + 1.0) / size };
            from_edge - 1.0
        });
        point.insert(0, coordinate?);
    }
    let points = stack(b, &point, space.len())?;
    einsum(b, "nij,...j->n...i", &[theta, points])
}

/// Mirrors a coordinate at the ends of an interval, until it is inside.
fn reflect<'f>(x: Term<'f>, low: Term<'f>, high: Term<'f>) -> Term<'f> {
    let period = (high - low) * 2.0;
    let phase = (x - low).abs() % period;
    (phase.min(period - phase) + low).unless(period.le(0.0), 0.0)
}

fn grid_sample(n: &Node, b: &mut Builder) -> Result<Value> {
    let [image, grid] = n.first()?;
    let (batch, channels, space) = image_dims(b, image)?;
    let points = shape::sizes(b, grid);
    ensure!(points.len() == space.len() + 2, "the grid must have rank {}", space.len() + 2);
    let sizes = [&[batch.clone(), channels], &points[1..=space.len()]].concat();
    unless_empty(b, &batch, b.ty(image).element(), &sizes, |b| sample_images(n, b))
}

/// Each spatial dimension adds one of taps to the grid's own, and the weighted samples are summed over those.
fn sample_images(n: &Node, b: &mut Builder) -> Result<Value> {
    let ([image, grid], aligns) = (n.first()?, n.flag("align_corners", false)?);
    let mode = n.choice("mode", if n.opset() < 20 { "bilinear nearest bicubic" } else { "linear nearest cubic" })?;
    let (padding, cubic) =
        (n.choice("padding_mode", "zeros border reflection")?, mode.ends_with("cubic").then_some(-0.75));
    let ((batch, _, space), mut points) = (image_dims(b, image)?, shape::sizes(b, grid));
    let (rank, margin) = (space.len(), if aligns { 0.0 } else { 0.5 });
    (points[0], points[rank + 1]) = (batch.clone(), (rank as i64).into());
    let (grid, element, full_rank) = (with_sizes(b, grid, &points)?, b.ty(grid).element(), 2 * rank + 1);
    let taps: i64 = if mode == "nearest" { 1 } else { 2 << i64::from(cubic.is_some()) };

    let images = range(b, &batch, Element::I64)?;
    let (mut indices, mut weights) = (vec![align(b, images, 0, full_rank)?], fill(b, Scalar::int(element, 1), &[])?);
    let mut is_outside = fill(b, false.into(), &[])?;
    for (d, size) in space.iter().enumerate() {
        let (given, size) = (at(b, grid, rank + 1, (rank - 1 - d) as i64)?, size_tensor(b, size, element));
        let centers = map(b, [given, size], |[x, size]| {
            let x = if aligns { (x + 1.0) * 0.5 * (size - 1.0) } else { ((x + 1.0) * size - 1.0) * 0.5 };
            let x = if taps == 1 { x.round_even() } else { x };
            // This far out every tap reads the border, and the weights stay finite.
            if padding == "border" { x.max(-2.0).min(size + 1.0) } else { x }
        })?;
        let (centers, offsets) = (align(b, centers, 0, full_rank)?, range(b, &taps.into(), element)?);
        let offsets = align(b, offsets, rank + 1 + d, full_rank)?;
        let sources = map(b, [centers, offsets], |[center, offset]| center.floor() + offset - (taps - 1) / 2)?;
        weights =
            map(b, [weights, sources, centers], |[weight, source, center]| weight * filter(source - center, cubic))?;
        if padding == "zeros" {
            is_outside = map(b, [is_outside, sources, size], |[any, x, size]| any | !(x.ge(0.0) & x.lt(size)))?;
        }
        indices.push(map(b, [sources, size], |[x, size]| {
            let x = if padding == "reflection" { reflect(x, size * 0.0 - margin, size - 1.0 + margin) } else { x };
            x.convert(Element::I64)
        })?);
    }
    let samples = gather(b, image, &indices, &shape::other_dimensions(&[1], rank + 2))?;
    let operands =
        [samples, unsqueeze(b, weights, b.ty(weights).rank())?, unsqueeze(b, is_outside, b.ty(is_outside).rank())?];
    let terms = map(b, operands, |[sample, weight, is_outside]| match taps {
        1 => sample.unless(is_outside, 0),
        _ => (sample.convert(element) * weight).unless(is_outside, 0),
    })?;
    let tap_axes = Vec::from_iter(rank + 1..full_rank);
    let sums = if taps == 1 { squeeze(b, terms, &tap_axes) } else { reduce(b, Function::Add, terms, &tap_axes) }?;
    let sums = convert_like(b, sums, image);
    move_axis(b, sums, rank + 1, 1)
}
