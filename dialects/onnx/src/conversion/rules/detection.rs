//! The operators of object detectors.

use super::prelude::*;
use super::resize::filter;

operators! {
    "NonMaxSuppression-10(boxes, scores, max_output_boxes_per_class?, iou_threshold?, score_threshold?) \
        center_point_box" => suppress,
    "RoiAlign-10(X, rois, batch_indices) coordinate_transformation_mode mode output_height output_width sampling_ratio \
        spatial_scale" in f32 => roi_align,
}

/// Where boxes start and end along each of the two axes.
type Edges = [[Value; 2]; 2];

fn edges(b: &mut Builder, boxes: Value, are_centered: bool) -> Result<Edges> {
    let last = b.ty(boxes).rank() - 1;
    let [first, second] = [0, 1].map(|axis: i64| {
        let pair = [at(b, boxes, last, axis)?, at(b, boxes, last, axis + 2)?];
        let start = formula(b, pair, |[x, y]| if are_centered { x - y * 0.5 } else { x.min(y) });
        Ok::<_, terrace_core::Diagnostic>([
            start,
            formula(b, pair, |[x, y]| if are_centered { x + y * 0.5 } else { x.max(y) }),
        ])
    });
    Ok([first?, second?])
}

/// The intersection of two boxes over their union, or 0 if they do not meet.
fn overlap(b: &mut Builder, lhs: Edges, rhs: Edges) -> Result<Value> {
    let [width, height] = [0, 1].map(|axis| {
        let operands = [lhs[axis][0], lhs[axis][1], rhs[axis][0], rhs[axis][1]];
        map(b, operands, |[start, end, other_start, other_end]| (end.min(other_end) - start.max(other_start)).max(0.0))
    });
    let [own, other] = [lhs, rhs].map(|[[left, right], [top, bottom]]| {
        formula(b, [left, right, top, bottom], |[left, right, top, bottom]| (right - left) * (bottom - top))
    });
    map(b, [width?, height?, own, other], |[width, height, own, other]| {
        let shared = width * height;
        (shared / (own + other - shared)).unless(shared.le(0.0), 0.0)
    })
}

/// Each step takes the best box that is left, in every image and class at once, and drops those that overlap it.
fn suppress(n: &Node, b: &mut Builder) -> Result<Value> {
    let (scores, are_centered) = (n.input(1)?, n.strict_flag("center_point_box")?);
    let (all, element) = (dims(b, scores)?, b.ty(scores).element());
    let [batch, classes, count] = all.clone();
    let boxes = with_sizes(b, n.input(0)?, &[batch.clone(), count.clone(), 4.into()])?;
    let most = if n.has_input(2) { n.size(b, 2)? } else { 0.into() };
    let most = sizes::min(b, &most, &count);
    let steps = sizes::max(b, &most, &0.into());
    let [limit, least] = [3, 4].map(|position| n.optional(position)?.map(|given| reshape(b, given, &[])).transpose());
    let limit = limit?.map_or_else(|| zeros(b, element, &[]), Ok)?;
    let is_left = match least? {
        Some(least) => map(b, [scores, least], |[score, least]| score.gt(least))?,
        None => fill(b, true.into(), &all)?,
    };
    let shared = unsqueeze(b, boxes, 1)?;
    let (all_edges, images) =
        (edges(b, shared, are_centered)?, iota(b, &[batch, 1.into(), 1.into()], 0, Element::I64)?);

    let results = loops::scan(b, &steps, &[], &[is_left], |b, _, _, states| {
        let (is_left, any_left) = (states[0], reduce(b, Function::Or, states[0], &[2])?);
        let candidates = formula(b, [scores, is_left], |[score, is_left]| {
            score.convert(Element::F64).max(f64::MIN).unless(!is_left, f64::NEG_INFINITY)
        });
        let best = arg_best(b, candidates, 2, Predicate::Gt, false)?;
        let column = unsqueeze(b, best, 2)?;
        let chosen = gather_from_any(b, boxes, &[images, column], &[0, 1])?;
        let chosen = edges(b, chosen, are_centered)?;
        let operands = [is_left, overlap(b, all_edges, chosen)?, limit, range(b, &count, Element::I64)?, column];
        let next =
            map(b, operands, |[is_left, overlap, limit, own, best]| is_left & !(overlap.gt(limit) | own.eq(best)))?;
        let goes_on = reduce(b, Function::Or, next, &[0, 1, 2])?;
        let goes_on = only_element(b, goes_on)?;
        let rows = vec![(formula(b, [best, any_left], |[best, any_left]| best.unless(!any_left, -1)), false)];
        Ok(Step { states: vec![next], rows, stop: Some(graph::apply(b, Function::Not, &[goes_on])) })
    })?;

    let chosen = move_axis(b, results[1], 0, 2)?;
    let ([_, _, taken], chosen) = (dims(b, chosen)?, flatten(b, chosen)?);
    let is_box = formula(b, [chosen], |[chosen]| chosen.ge(0));
    let places = loops::positions_where(b, is_box)?;
    let operands = [places, size_tensor(b, &taken, Element::I64), size_tensor(b, &classes, Element::I64)];
    let image = map(b, operands, |[place, taken, classes]| place / taken / classes)?;
    let class = map(b, operands, |[place, taken, classes]| place / taken % classes)?;
    let chosen = take_from_any(b, chosen, places, 0)?;
    stack(b, &[image, class, chosen], 1)
}

/// A step for each region, since the number of samples in a bin may depend on its size.
fn roi_align(n: &Node, b: &mut Builder) -> Result<Value> {
    let ([x, regions, images], is_average) = (n.first()?, n.choice("mode", "avg max")? == "avg");
    let ([batch, _, height, width], [count]) = (dims(b, x)?, dims(b, images)?);
    let (regions, images) = (with_sizes(b, regions, &[count.clone(), 4.into()])?, checked(b, images, &batch)?);
    let results = loops::scan(b, &count, &[(regions, false), (images, false)], &[], |b, _, rows, _| {
        let [columns, column_weights] = samples(n, b, rows[0], 0, &width, n.int("output_width", 1)?)?;
        let [lines, line_weights] = samples(n, b, rows[0], 1, &height, n.int("output_height", 1)?)?;
        let ([_, down, _], [_, across, _]) = (dims(b, lines)?, dims(b, columns)?);
        let lines = align(b, lines, 0, 6)?;
        let pixels = gather(b, x, &[rows[1], lines, columns], &[0, 2, 3])?;
        let operands = [pixels, align(b, line_weights, 0, 7)?, align(b, column_weights, 3, 7)?];
        let terms = map(b, operands, |[pixel, vertical, horizontal]| pixel * (vertical * horizontal))?;
        let bins = reduce(b, if is_average { Function::Add } else { Function::Max }, terms, &[1, 2, 4, 5])?;
        let count = sizes::mul(b, &down, &across);
        let count = size_tensor(b, &count, b.ty(x).element());
        let bins =
            map(b, [bins, count], |[bin, count]| (if is_average { bin / count } else { bin }).unless(count.eq(0), 0))?;
        Ok(Step { states: vec![], rows: vec![(move_axis(b, bins, 2, 0)?, false)], stop: None })
    })?;
    Ok(results[0])
}

/// Along one axis of a region, the pixels that are read and their weights, by bin, sample and neighbour.
fn samples(n: &Node, b: &mut Builder, region: Value, axis: i64, size: &Affine, bins: i64) -> Result<[Value; 2]> {
    let is_legacy = n.opset() < 16 || n.is_blank("coordinate_transformation_mode");
    let modes = if is_legacy { "output_half_pixel" } else { "half_pixel output_half_pixel" };
    let is_centered = n.choice("coordinate_transformation_mode", modes)? == "half_pixel";
    let (scale, element) = (n.float("spatial_scale", 1.0)?, b.ty(region).element());
    ensure!(element.is_float(), "it is not defined on {element}");
    let [start, end] = [at(b, region, 0, axis)?, at(b, region, 0, axis + 2)?]
        .map(|edge| formula(b, [edge], |[edge]| edge * scale - if is_centered { 0.5 } else { 0.0 }));
    let bin = formula(b, [start, end], |[start, end]| {
        (if is_centered { end - start } else { (end - start).max(1.0) }) / bins
    });
    let count = match n.int("sampling_ratio", 0)? {
        ratio @ 1.. => ratio.into(),
        _ => {
            let count = formula(b, [bin], |[bin]| bin.ceil().max(0.0));
            only_element(b, count).map(|count| sizes::of_scalar(b, count))?
        }
    };
    let grid = [bins.into(), count, 2.into()];
    let [count, size] = [&grid[1], size].map(|size| size_tensor(b, size, element));
    let operands = [iota(b, &grid, 0, element)?, iota(b, &grid, 1, element)?, start, bin, count];
    let points = map(b, operands, |[position, sample, start, bin, count]| {
        start + position * bin + (sample + 0.5) * bin / count
    })?;
    let (inside, neighbours) =
        (map(b, [points, size], |[x, size]| x.max(0.0).min(size - 1.0))?, iota(b, &grid, 2, element)?);
    let sources = formula(b, [inside, neighbours], |[x, neighbour]| x.floor() + neighbour);
    let weights = map(b, [sources, inside, points, size], |[source, inside, x, size]| {
        filter(source - inside, None).unless(x.lt(-1.0) | x.gt(size), 0.0)
    })?;
    Ok([graph::convert(b, sources, Element::I64), weights])
}
