//! `Resize`, one axis after another. Coordinates are computed in `f64`.

use super::prelude::*;

operators! {
    "Resize-11(X, roi?, !scales?, #sizes?) antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside \
        extrapolation_value keep_aspect_ratio_policy mode nearest_mode" in f32 => resize,
}

const TRANSFORMATIONS: &str = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric \
    tf_half_pixel_for_nn tf_crop_and_resize";

/// What becomes of one axis. The numbers are scalars.
struct Stretch {
    axis: usize,
    from: Affine,
    to: Affine,
    scale: Value,
    /// Where the part that is resized starts and ends, as fractions.
    crop: Option<[Value; 2]>,
}

fn real(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    sizes::apply(b, function, operands, b.ty(operands[0]).element())
}

fn resize(n: &Node, b: &mut Builder) -> Result<Value> {
    let (given, mode) = (n.input(0)?, n.choice("mode", "nearest linear cubic")?);
    let (transformation, element) =
        (n.choice("coordinate_transformation_mode", TRANSFORMATIONS)?, b.ty(given).element());
    let rounds = mode != "nearest" && !element.is_float();
    let mut x = if rounds { graph::convert(b, given, Element::F64) } else { given };
    for stretch in stretches(n, b, transformation == "tf_crop_and_resize")? {
        let is_unscaled = b.splat_value(stretch.scale).is_some_and(|scale| scale.to_f64() == 1.0);
        if is_unscaled && stretch.from == stretch.to && stretch.crop.is_none() {
            continue;
        }
        let coordinates = stretch.coordinates(b, transformation)?;
        x = match mode {
            "nearest" => nearest(n, b, x, coordinates, stretch.axis)?,
            _ => interpolate(n, b, x, coordinates, &stretch, mode == "cubic")?,
        };
        if stretch.crop.is_some() {
            let (last, filler) =
                (size_tensor(b, &(stretch.from - 1), Element::F64), n.float("extrapolation_value", 0.0)?);
            let is_outside = map(b, [coordinates, last], |[x, last]| x.lt(0.0) | x.gt(last))?;
            let is_outside = align(b, is_outside, stretch.axis, b.ty(x).rank())?;
            x = map(b, [x, is_outside], |[x, is_outside]| x.unless(is_outside, filler))?;
        }
    }
    Ok(if rounds { formula(b, [x], |[x]| x.round_even().convert(element)) } else { x })
}

fn stretches(n: &Node, b: &mut Builder, crops: bool) -> Result<Vec<Stretch>> {
    let own = shape::sizes(b, n.input(0)?);
    let axes = n.ints("axes")?.map_or(Ok((0..own.len()).collect()), |axes| node::axes(&axes, own.len()))?;
    let from = shape::pick(&own, &axes);
    let [scales, wanted] =
        [2, 3].map(|position| if n.has_input(position) { n.scalars(b, position) } else { Ok(Vec::new()) });
    let targets = match (scales?, wanted?.len()) {
        (scales, 0) if scales.len() == axes.len() => {
            // The specification and its implementations disagree on the size of the result.
            ensure!(!crops, "`tf_crop_and_resize` is supported only with `sizes`");
            from.iter().zip(scales).map(|(size, scale)| by_scale(b, size, scale)).collect()
        }
        (scales, count) if scales.is_empty() && count == axes.len() => to_sizes(n, b, &from)?,
        _ => bail!("it needs either a scale or a size for each of {} axes", axes.len()),
    };
    let roi = if crops { n.scalars(b, 1)? } else { Vec::new() };
    ensure!(!crops || roi.len() == 2 * axes.len(), "its `roi` needs two numbers for each of {} axes", axes.len());
    let stretches = from.into_iter().zip(targets).enumerate().map(|(position, (from, (to, scale)))| {
        let crop =
            crops.then(|| [position, axes.len() + position].map(|edge| sizes::convert(b, roi[edge], Element::F64)));
        Stretch { axis: axes[position], from, to, scale, crop }
    });
    Ok(stretches.collect())
}

/// The size that a scale leads to, and the scale.
fn by_scale(b: &mut Builder, size: &Affine, scale: Value) -> (Affine, Value) {
    let whole = b.splat_value(scale).map(Scalar::to_f64).filter(|scale| scale.fract() == 0.0 && scale.abs() < 1e4);
    let to = whole.map(|whole| size.clone() * whole as i64).unwrap_or_else(|| {
        let factors = [sizes::to_scalar(b, size, Element::F32), sizes::convert(b, scale, Element::F32)];
        let product = real(b, Function::Mul, &factors);
        sizes::of_scalar(b, product)
    });
    (to, sizes::convert(b, scale, Element::F64))
}

/// The size and the scale of each axis, from the input `sizes`.
fn to_sizes(n: &Node, b: &mut Builder, from: &[Affine]) -> Result<Vec<(Affine, Value)>> {
    let targets = n.sizes(b, 3)?.into_iter().zip(from).map(|(to, from)| {
        let operands = [&to, from].map(|size| sizes::to_scalar(b, size, Element::F64));
        let scale = if to == *from { b.constant(Scalar::from(1.0)) } else { real(b, Function::Div, &operands) };
        (to, scale)
    });
    let targets: Vec<_> = targets.collect();
    let choose = match n.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller")? {
        "not_larger" => Function::Min,
        "not_smaller" => Function::Max,
        _ => return Ok(targets),
    };
    let Some(scale) = targets.iter().map(|target| target.1).reduce(|x, y| real(b, choose, &[x, y])) else {
        return Ok(targets);
    };
    let targets = from.iter().map(|size| {
        let size = sizes::to_scalar(b, size, Element::F64);
        let exact = real(b, Function::Mul, &[size, scale]);
        let rounded = real(b, Function::Round, &[exact]);
        (sizes::of_scalar(b, rounded), scale)
    });
    Ok(targets.collect())
}

impl Stretch {
    /// For each position in the result, where it lies in the input.
    fn coordinates(&self, b: &mut Builder, transformation: &str) -> Result<Value> {
        let [from, to] = [&self.from, &self.to].map(|size| size_tensor(b, size, Element::F64));
        let [start, end] = self.crop.unwrap_or([self.scale; 2]).map(|edge| single(b, edge));
        let operands = [range(b, &self.to, Element::F64)?, from, to, single(b, self.scale), start, end];
        map(b, operands, |[y, from, to, scale, start, end]| match transformation {
            "half_pixel" => (y + 0.5) / scale - 0.5,
            "half_pixel_symmetric" => from * 0.5 * (1.0 - to / (scale * from)) + (y + 0.5) / scale - 0.5,
            "pytorch_half_pixel" => ((y + 0.5) / scale - 0.5).unless(to.le(1.0), 0.0),
            "align_corners" => y * (from - 1.0) / (to - 1.0).max(1.0),
            "asymmetric" => y / scale,
            "tf_half_pixel_for_nn" => (y + 0.5) / scale,
            _ => {
                let span = (end - start) * (from - 1.0);
                (y * span / (to - 1.0)).unless(to.le(1.0), span * 0.5) + start * (from - 1.0)
            }
        })
    }
}

fn nearest(n: &Node, b: &mut Builder, x: Value, coordinates: Value, axis: usize) -> Result<Value> {
    let rounding = n.choice("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil")?;
    let sources = formula(b, [coordinates], |[x]| {
        let whole = match rounding {
            "round_prefer_floor" => (x - 0.5).ceil(),
            "round_prefer_ceil" => (x + 0.5).floor(),
            "floor" => x.floor(),
            _ => x.ceil(),
        };
        whole.convert(Element::I64)
    });
    take(b, x, sources, axis)
}

/// The weight of a sample at some distance: Keys' cubic with the coefficient `a`, or else a triangle.
pub(super) fn filter(distance: Term, cubic: Option<f64>) -> Term {
    let x = distance.abs();
    let Some(a) = cubic else { return (1.0 - x).max(0.0) };
    let (near, far) = ((x * (a + 2.0) - (a + 3.0)) * x * x + 1.0, (((x - 5.0) * x + 8.0) * x - 4.0) * a);
    near.unless(x.gt(1.0), far).unless(x.ge(2.0), 0.0)
}

fn interpolate(
    n: &Node,
    b: &mut Builder,
    x: Value,
    coordinates: Value,
    stretch: &Stretch,
    is_cubic: bool,
) -> Result<Value> {
    let (antialias, excludes_outside) = (n.flag("antialias", false)?, n.flag("exclude_outside", false)?);
    let cubic = is_cubic.then_some(n.float("cubic_coeff_a", -0.75)?);
    // Antialiasing widens the filter as the axis shrinks.
    let [one, support] = [1.0, if is_cubic { 2.0 } else { 1.0 }].map(|number: f64| b.constant(Scalar::from(number)));
    let narrowing = if antialias { real(b, Function::Min, &[stretch.scale, one]) } else { one };
    let reach = real(b, Function::Div, &[support, narrowing]);
    let reach = real(b, Function::Ceil, &[reach]);
    let taps = sizes::of_scalar(b, reach) * 2;

    let (centers, offsets, reach) = (unsqueeze(b, coordinates, 1)?, range(b, &taps, Element::F64)?, single(b, reach));
    let sources = map(b, [centers, offsets, reach], |[center, offset, reach]| center.floor() - reach + 1.0 + offset)?;
    let operands = [sources, centers, single(b, narrowing), size_tensor(b, &stretch.from, Element::F64)];
    let mut weights = map(b, operands, |[source, center, narrowing, size]| {
        let weight = filter((source - center) * narrowing, cubic);
        if excludes_outside { weight.unless(source.lt(0.0) | source.ge(size), 0.0) } else { weight }
    })?;
    if antialias || excludes_outside {
        let sums = reduce_keeping(b, Function::Add, weights, &[1])?;
        weights = map(b, [weights, sums], |[weight, sum]| weight / sum.unless(sum.eq(0.0), 1.0))?;
    }
    let (sources, weights) = (graph::convert(b, sources, Element::I64), convert_like(b, weights, x));
    let samples = take(b, x, sources, stretch.axis)?;
    let weights = align(b, weights, stretch.axis, b.ty(samples).rank())?;
    let terms = broadcast::apply(b, Function::Mul, &[samples, weights])?;
    reduce(b, Function::Add, terms, &[stretch.axis + 1])
}
