//! `Resize`, one axis after another.
//!
//! Coordinates are computed in `f64` with a single division, so one that falls on a pixel, or midway between two, does
//! so exactly. A given scale has been rounded to `f32`, and `5 * 0.2` is 1 only in that type. So what follows from such
//! a scale is rounded to `f32` too, as in ONNX Runtime.

use super::prelude::*;

operators! {
    // In opset 10 the second input is `scales`.
    "Resize-10(X, roi?, !scales?, #sizes?) antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside \
        extrapolation_value keep_aspect_ratio_policy mode nearest_mode" in f32 => resize,
    "Upsample-7(X, !scales?) mode scales" in f32 => resize,
}

const TRANSFORMATIONS: &str = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric \
    tf_half_pixel_for_nn tf_crop_and_resize";

/// Beyond this position, `f32` is too coarse to choose a pixel.
const F32_POSITIONS: f64 = (1 << 20) as f64;

/// How far from the middle of two pixels ONNX Runtime still sees a tie, under a given scale.
const TIE_TOLERANCE: f64 = 1e-6;

/// What becomes of one axis. The numbers are scalars.
struct Stretch {
    axis: usize,
    from: Affine,
    to: Affine,
    scale: Scale,
    /// Where the part that is resized starts and ends, as fractions.
    crop: Option<[Value; 2]>,
}

/// A fraction of two `f64`.
#[derive(Clone, Copy)]
struct Scale {
    numerator: Value,
    denominator: Value,
    /// Whether it was given as an `f32`, rather than by two sizes.
    is_rounded: bool,
}

impl Scale {
    fn value(self, b: &mut Builder) -> Value {
        real(b, Function::Div, &[self.numerator, self.denominator])
    }

    fn is_one(self, b: &Builder) -> bool {
        let [numerator, denominator] = [self.numerator, self.denominator].map(|part| b.splat_value(part));
        self.numerator == self.denominator || (numerator.is_some() && numerator == denominator)
    }

    /// Itself if it compares so with the other, and else that.
    fn or(self, b: &mut Builder, predicate: Predicate, other: Self) -> Self {
        let values = [self.value(b), other.value(b)];
        let wins = sizes::apply(b, Function::Compare(predicate), &values, Element::I1);
        let mut choose = |own, others| sizes::apply(b, Function::Select, &[wins, own, others], Element::F64);
        let numerator = choose(self.numerator, other.numerator);
        Self { numerator, denominator: choose(self.denominator, other.denominator), ..self }
    }
}

fn real(b: &mut Builder, function: Function, operands: &[Value]) -> Value {
    sizes::apply(b, function, operands, b.ty(operands[0]).element())
}

/// Before opset 11 there is one way to place the pixels, and one way to round.
fn is_legacy(n: &Node) -> bool {
    n.opset() < 11
}

fn resize(n: &Node, b: &mut Builder) -> Result<Value> {
    let given = n.input(0)?;
    let element = b.ty(given).element();
    let mode = n.choice("mode", "nearest linear cubic")?;
    let transformations = if is_legacy(n) { "asymmetric" } else { TRANSFORMATIONS };
    let transformation = n.choice("coordinate_transformation_mode", transformations)?;
    let rounds = mode != "nearest" && !element.is_float();
    let mut x = if rounds { graph::convert(b, given, Element::F64) } else { given };
    let stretches = stretches(n, b, transformation == "tf_crop_and_resize")?;
    let mut masks = Vec::new();
    for stretch in stretches {
        if stretch.scale.is_one(b) && stretch.from == stretch.to && stretch.crop.is_none() {
            continue;
        }
        let coordinates = stretch.coordinates(b, transformation)?;
        x = match mode {
            "nearest" => nearest(n, b, x, coordinates, &stretch)?,
            _ => interpolate(n, b, x, coordinates, &stretch, mode == "cubic")?,
        };
        if stretch.crop.is_some() {
            let last = size_tensor(b, &(stretch.from - 1), Element::F64);
            let is_outside = map(b, [coordinates, last], |[x, last]| x.lt(0.0) | x.gt(last))?;
            masks.push(align(b, is_outside, stretch.axis, b.ty(x).rank())?);
        }
    }
    let filler = n.float("extrapolation_value", 0.0)?;
    for is_outside in masks {
        x = map(b, [x, is_outside], |[x, is_outside]| x.unless(is_outside, filler))?;
    }
    Ok(if rounds { formula(b, [x], |[x]| x.round_even().convert(element)) } else { x })
}

/// The elements of an input, or none if it is left out.
fn listed(n: &Node, b: &mut Builder, position: usize) -> Result<Vec<Value>> {
    if n.has_input(position) { n.scalars(b, position) } else { Ok(Vec::new()) }
}

fn stretches(n: &Node, b: &mut Builder, crops: bool) -> Result<Vec<Stretch>> {
    let own = shape::sizes(b, n.input(0)?);
    let named = n.ints("axes")?.filter(|axes| !axes.is_empty());
    let axes = named.map_or(Ok((0..own.len()).collect()), |axes| node::axes(&axes, own.len()))?;
    let from = shape::pick(&own, &axes);
    let mut scales = listed(n, b, if is_legacy(n) { 1 } else { 2 })?;
    scales.extend(n.floats("scales")?.into_iter().map(|scale| b.constant(Scalar::from(scale))));
    let targets = match (scales.len(), listed(n, b, 3)?.len()) {
        (count, 0) if count == axes.len() => from.iter().zip(scales).map(|(size, it)| by_scale(b, size, it)).collect(),
        (0, count) if count == axes.len() => to_sizes(n, b, &from)?,
        _ => bail!("it needs either a scale or a size for each of {} axes", axes.len()),
    };
    let crops = if crops { regions(n, b, &axes, own.len())? } else { Vec::new() };
    let stretches = from.into_iter().zip(targets).enumerate().map(|(position, (from, (to, scale)))| Stretch {
        axis: axes[position],
        from,
        to,
        scale,
        crop: crops.get(position).copied(),
    });
    Ok(stretches.collect())
}

/// The start and the end that `roi` gives for each axis. Without it each is taken whole.
fn regions(n: &Node, b: &mut Builder, axes: &[usize], rank: usize) -> Result<Vec<[Value; 2]>> {
    let roi = listed(n, b, 1)?;
    if roi.is_empty() {
        return Ok(vec![[0.0, 1.0].map(|edge: f64| b.constant(Scalar::from(edge))); axes.len()]);
    }
    let count = roi.len() / 2;
    let fits = [2 * axes.len(), 2 * rank].contains(&roi.len());
    ensure!(fits, "its `roi` needs two numbers for each of {} axes", axes.len());
    let starts = if count == axes.len() { (0..count).collect() } else { axes.to_vec() };
    let region = |start| [start, count + start].map(|edge: usize| sizes::convert(b, roi[edge], Element::F64));
    Ok(starts.into_iter().map(region).collect())
}

/// The size that a scale leads to, and the scale.
fn by_scale(b: &mut Builder, size: &Affine, scale: Value) -> (Affine, Scale) {
    let numerator = sizes::convert(b, scale, Element::F64);
    let whole = b.splat_value(scale).map(Scalar::to_f64).filter(|scale| scale.fract() == 0.0 && scale.abs() < 1e4);
    let to = whole.map(|whole| size.clone() * whole as i64).unwrap_or_else(|| {
        let size = sizes::to_scalar(b, size, Element::F64);
        let exact = real(b, Function::Mul, &[size, numerator]);
        let rounded = sizes::convert(b, exact, Element::F32);
        let [exact, rounded] = [exact, rounded].map(|product| sizes::of_scalar(b, product));
        let is_small = sizes::compare(b, Predicate::Lt, &exact, &(1 << f32::MANTISSA_DIGITS).into());
        sizes::select(b, is_small, &rounded, &exact)
    });
    (to, Scale { numerator, denominator: b.constant(Scalar::from(1.0)), is_rounded: whole.is_none() })
}

/// The size and the scale of each axis, from the input `sizes`.
fn to_sizes(n: &Node, b: &mut Builder, from: &[Affine]) -> Result<Vec<(Affine, Scale)>> {
    let targets = n.sizes(b, 3)?.into_iter().zip(from).map(|(to, from)| {
        let [numerator, denominator] = [&to, from].map(|size| sizes::to_scalar(b, size, Element::F64));
        (to, Scale { numerator, denominator, is_rounded: false })
    });
    let targets: Vec<_> = targets.collect();
    let better = match n.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller")? {
        "not_larger" => Predicate::Lt,
        "not_smaller" => Predicate::Gt,
        _ => return Ok(targets),
    };
    let Some(scale) = targets.iter().map(|target| target.1).reduce(|best, next| best.or(b, better, next)) else {
        return Ok(targets);
    };
    let targets = from.iter().map(|size| {
        let size = sizes::to_scalar(b, size, Element::F64);
        let product = real(b, Function::Mul, &[size, scale.numerator]);
        let exact = real(b, Function::Div, &[product, scale.denominator]);
        let rounded = real(b, Function::Round, &[exact]);
        (sizes::of_scalar(b, rounded), scale)
    });
    Ok(targets.collect())
}

impl Stretch {
    /// For each position in the result, where it lies in the input.
    fn coordinates(&self, b: &mut Builder, transformation: &str) -> Result<Value> {
        let [from, to] = [&self.from, &self.to].map(|size| size_tensor(b, size, Element::F64));
        let [numerator, denominator] = [self.scale.numerator, self.scale.denominator].map(|part| single(b, part));
        let positions = range(b, &self.to, Element::F64)?;
        if let Some(crop) = self.crop {
            let [start, end] = crop.map(|edge| single(b, edge));
            return map(b, [positions, from, to, start, end], |[y, from, to, start, end]| {
                let span = (end - start) * (from - 1.0);
                let inside = (y * span / (to - 1.0)).unless(to.le(1.0), span * 0.5);
                as_in_f32(inside + start * (from - 1.0))
            });
        }
        map(b, [positions, from, to, numerator, denominator], |[y, from, to, numerator, denominator]| {
            let unscaled = |position| self.unscaled(position, numerator, denominator);
            let coordinate = match transformation {
                "half_pixel" => unscaled(y + 0.5) - 0.5,
                "half_pixel_symmetric" => unscaled(y + 0.5 - to * 0.5) + (from - 1.0) * 0.5,
                "pytorch_half_pixel" => (unscaled(y + 0.5) - 0.5).unless(to.le(1.0), 0.0),
                "align_corners" => y * (from - 1.0) / (to - 1.0).max(1.0),
                "asymmetric" => unscaled(y),
                _ => unscaled(y + 0.5),
            };
            coordinate.unless(numerator.eq(denominator), y)
        })
    }

    /// A distance in the result, as one in the input.
    fn unscaled<'f>(&self, distance: Term<'f>, numerator: Term<'f>, denominator: Term<'f>) -> Term<'f> {
        let exact = distance * denominator / numerator;
        if self.scale.is_rounded { as_in_f32(exact) } else { exact }
    }
}

fn as_in_f32(position: Term) -> Term {
    position.unless(position.abs().lt(F32_POSITIONS), position.convert(Element::F32).convert(Element::F64))
}

fn nearest(n: &Node, b: &mut Builder, x: Value, coordinates: Value, stretch: &Stretch) -> Result<Value> {
    let rounding = n.choice("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil")?;
    let rounds_by_scale = is_legacy(n) || n.is_blank("nearest_mode");
    let half = if stretch.scale.is_rounded { 0.5 + TIE_TOLERANCE } else { 0.5 };
    let scale = stretch.scale.value(b);
    let operands = [coordinates, single(b, scale)];
    let sources = map(b, operands, |[x, scale]| {
        let whole = match rounding {
            _ if rounds_by_scale => x.floor().unless(scale.lt(1.0), x.ceil()),
            "round_prefer_floor" => (x - half).ceil(),
            "round_prefer_ceil" => (x + half).floor(),
            "floor" => x.floor(),
            _ => x.ceil(),
        };
        whole.convert(Element::I64)
    })?;
    take(b, x, sources, stretch.axis)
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
    let scale = stretch.scale.value(b);
    let narrowing = if antialias { real(b, Function::Min, &[scale, one]) } else { one };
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
