//! Pools.

use terrace_core::Block;

use super::prelude::*;
use super::reduction::{lp_norm, lp_norm_by};
use super::window::{Placement, Window};

operators! {
    "AveragePool-7(X) auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides" in f32 => average,
    "GlobalAveragePool-1(X)" in f32 => |n, b| global(n, b, mean),
    "GlobalLpPool-2(X) p" in f32 => |n, b| global(n, b, |b, x, axes| lp_norm(b, x, axes, n.int("p", 2)?)),
    "GlobalMaxPool-1(X)" => |n, b| global(n, b, |b, x, axes| reduce(b, Function::Max, x, axes)),
    "LpPool-2(X) auto_pad ceil_mode dilations kernel_shape p pads strides" in f32 => |n, b| {
        let pool = Pool::new(n, b)?;
        lp_norm_by(b, n.input(0)?, n.int("p", 2)?, |b, powers| pool.sum(b, powers, 0))
    },
    "MaxPool-1(X) auto_pad ceil_mode dilations kernel_shape pads storage_order strides" => maximum,
    "MaxUnpool-9(X, I, #output_shape?) kernel_shape pads strides" => unpool,
}

fn global(
    n: &Node,
    b: &mut Builder,
    reduce: impl FnOnce(&mut Builder, Value, &[usize]) -> Result<Value>,
) -> Result<Value> {
    let axes = Vec::from_iter(2..b.ty(n.input(0)?).rank());
    let reduced = reduce(b, n.input(0)?, &axes)?;
    keep_dims(b, reduced, &axes)
}

struct Pool {
    window: Window,
    placement: Placement,
    space: Vec<Affine>,
    /// How far the last windows may reach beyond the padding.
    overhang: Vec<Affine>,
}

impl Pool {
    fn new(n: &Node, b: &mut Builder) -> Result<Self> {
        let window = Window::of_pool(n)?;
        let (_, _, space) = image_dims(b, n.input(0)?)?;
        let placement = window.place(b, &space)?;
        let overhang = space.iter().enumerate().map(|(d, size)| window.overhang(b, d, size, &placement)).collect();
        Ok(Self { window, placement, space, overhang })
    }

    /// Combines the elements of each window from `starts` on. The padding holds `fills`, and the overhang `starts`.
    fn reduce(
        &self,
        b: &mut Builder,
        inputs: &[Value],
        [starts, fills]: [&[Scalar]; 2],
        combiner: Block,
    ) -> Result<Vec<Value>> {
        let Placement { low, high, counts } = &self.placement;
        let (none, mut padded, mut inits) = (vec![Affine::from(0); low.len()], Vec::new(), Vec::new());
        for ((&input, &start), &fill) in inputs.iter().zip(starts).zip(fills) {
            let init = b.constant(start);
            padded.push(if fill == start {
                let high: Vec<_> = high.iter().zip(&self.overhang).map(|(high, more)| high.clone() + more).collect();
                pad_from(b, input, init, 2, [low, &high])?
            } else {
                let fill = b.constant(fill);
                let inner = pad_from(b, input, fill, 2, [low, high])?;
                pad_from(b, inner, init, 2, [&none, &self.overhang])?
            });
            inits.push(init);
        }
        let [kernel, strides, dilations] = [&self.window.kernel, &self.window.strides, &self.window.dilations]
            .map(|steps| [&[1, 1], &steps[..]].concat());
        let (rank, planes) = (kernel.len(), shape::sizes(b, inputs[0]));
        let results = make_all(b, graph::ReduceWindow::state(&padded, &inits, kernel, strides, dilations, combiner))?;
        let (offsets, sizes) = (vec![Affine::from(0); rank], [&planes[..2], counts].concat());
        results.into_iter().map(|result| slice(b, result, &offsets, &sizes, &vec![1; rank])).collect()
    }

    fn sum(&self, b: &mut Builder, x: Value, padding: i64) -> Result<Value> {
        let element = b.ty(x).element();
        let combiner = graph::combiner(b, Function::Add, element);
        Ok(self.reduce(b, &[x], [&[Scalar::int(element, 0)], &[Scalar::int(element, padding)]], combiner)?[0])
    }
}

fn average(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, pool, counts_padding) = (n.input(0)?, Pool::new(n, b)?, n.flag("count_include_pad", false)?);
    let sums = pool.sum(b, x, 0)?;
    // What lies beyond the padding does not count, except in ONNX Runtime's kernel for the older opsets.
    let counts_overhang = counts_padding && n.opset() < 19 && !n.is_one("ceil_mode", false)?;
    let uncounted = [&pool.placement.low, &pool.placement.high].into_iter().flatten().filter(|_| !counts_padding);
    if counts_overhang || uncounted.chain(&pool.overhang).all(|amount| *amount == 0) {
        return map(b, [sums], |[sum]| sum / pool.window.kernel.iter().map(|&size| size as f64).product::<f64>());
    }
    let ones = fill(b, Scalar::int(b.ty(x).element(), 1), &[&[1.into(), 1.into()], &pool.space[..]].concat())?;
    let counts = pool.sum(b, ones, counts_padding.into())?;
    broadcast::apply(b, Function::Div, &[sums, counts])
}

fn maximum(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (x, pool, element) = (n.input(0)?, Pool::new(n, b)?, b.ty(n.input(0)?).element());
    let starts = [Scalar::lowest(element), Scalar::highest(Element::I64)];
    if !n.wants(1) {
        let combiner = graph::combiner(b, Function::Max, element);
        return pool.reduce(b, &[x], [&starts; 2], combiner);
    }
    let sizes = shape::sizes(b, x);
    let count = sizes::product(b, &sizes);
    let positions = range(b, &count, Element::I64)?;
    let positions = reshape(b, positions, &sizes)?;
    let combiner = best_combiner(b, element, Predicate::Gt, false);
    let mut results = pool.reduce(b, &[x, positions], [&starts; 2], combiner)?;
    if n.strict_flag("storage_order")? {
        results[1] = column_major(b, results[1], &pool.space)?;
    }
    Ok(results)
}

/// Row-major positions in a batch of images, with the order of the spatial dimensions reversed.
fn column_major(b: &mut Builder, positions: Value, space: &[Affine]) -> Result<Value> {
    let area = sizes::product(b, space);
    let area = size_tensor(b, &area, Element::I64);
    let mut reordered = broadcast::apply(b, Function::Div, &[positions, area])?;
    let mut rest = positions;
    for size in space.iter().rev() {
        let size = size_tensor(b, size, Element::I64);
        reordered = map(b, [reordered, rest, size], |[reordered, rest, size]| reordered * size + rest % size)?;
        rest = broadcast::apply(b, Function::Div, &[rest, size])?;
    }
    Ok(reordered)
}

fn unpool(n: &Node, b: &mut Builder) -> Result<Value> {
    let ([x, indices], window, mut sizes) = (n.first()?, Window::of_pool(n)?, shape::sizes(b, n.input(0)?));
    ensure!(sizes.len() == window.kernel.len() + 2, "the image must have {} spatial dimensions", window.kernel.len());
    for (d, size) in sizes[2..].iter_mut().enumerate() {
        *size = (size.clone() - 1) * window.strides[d] + window.kernel[d] - window.pads[0][d] - window.pads[1][d];
    }
    let sizes = n.optional_sizes(b, 2)?.unwrap_or(sizes);
    let image = zeros(b, b.ty(x).element(), &sizes)?;
    let image = flatten(b, image)?;
    let [count] = dims(b, image)?;
    let indices = checked(b, indices, &count)?;
    let image = scatter(b, image, &[indices], x, None)?;
    reshape(b, image, &sizes)
}
