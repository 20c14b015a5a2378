//! Hands large sums of products to the runtime's kernels, which use the host's widest vectors.
//!
//! ```text
//! structured.nest (%i < m, %j < n, reduce %k < d)        buffer.contract [m, n, d]
//!     from(%zero) into(%c) {                         =>    %a by [d, 0, 1], %b by [0, 1, n]
//!   yield %a[%i, %k] * %b[%k, %j] } combine graph.add      into %c by [n, 1, 0]
//! ```
//!
//! It takes any [`Product`] whose factors lie at fixed strides, and are floats or are bytes as `narrow-products` leaves them.
//! A constant factor is laid out in [`Panels`]. The kernels regroup the terms and fuse multiplies with adds, so it is not
//! legal under strict floating point.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, Result, Traits, Value};
use terrace_dialects::buffer::{Constant, Contract, Flatten, Load};
use terrace_dialects::index;
use terrace_dialects::structured::Nest;

use super::nest;
use super::panels::{Layout, Panels};
use super::product::{Product, Role};
use crate::memory::address;
use crate::support::{Access, widened_bytes};
use crate::{Options, Pass, PassOption, cost, stages};

pub(crate) static SELECT_KERNELS: Pass =
    Pass::on_functions("select-kernels", "Calls the runtime's kernels for large sums of products", run)
        .takes(&stages::BUFFERS)
        .with_options(&[
            PassOption::int(
                "min-work",
                MIN_WORK,
                0..=i64::MAX,
                "The fewest products in one matrix that are worth a call",
            ),
            PassOption::int(
                "min-packed-bytes",
                MIN_PACKED_BYTES,
                0..=i64::MAX,
                "The least size of constant floats that are laid out in panels",
            ),
        ]);

/// The default of `min-work`. An estimate: a loop does this many products in about the time that a call takes to start.
const MIN_WORK: i64 = 1024;
/// The default of `min-packed-bytes`. An estimate: smaller weights stay in the nearest caches, in any layout.
const MIN_PACKED_BYTES: i64 = 64 << 10;
/// The most weights that stay in a core's cache from one step of a loop to the next. An estimate: half of a common L2 cache.
const RESIDENT_BYTES: i64 = 256 << 10;
/// The fewest channels of a depthwise convolution, and the fewest pixels, that are worth the kernel. An estimate: they
/// fill its widest vector, and two of its tiles.
const MIN_DEPTHWISE: i64 = 16;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let nests = body.find::<Nest>().into_iter();
    let mut kernels: Vec<_> = nests.filter_map(|nest| Kernel::of(body, nest, options.int("min-work"))).collect();

    // Floats are packed only if no use is left for the old layout. The kernels for bytes need the new one.
    let mut packers = FxHashMap::<(Value, Layout), usize>::default();
    for key in kernels.iter().filter_map(Kernel::packing) {
        *packers.entry(key).or_default() += 1;
    }
    for kernel in kernels.iter_mut().filter(|kernel| kernel.operands.run.is_none()) {
        let replaces = kernel.packing().is_some_and(|key| packers[&key] == body.uses(key.0).len());
        let is_large = |(weights, _): (Value, Layout)| bytes(body, weights) >= options.int("min-packed-bytes");
        if !(replaces && kernel.packing().is_some_and(is_large)) {
            kernel.weights = None;
        }
    }

    let mut packed = PackedWeights::default();
    for kernel in &kernels {
        call_kernel(&mut Builder::before(body, kernel.nest), kernel, &mut packed)?;
        // At once, so that few weights are held twice.
        let old = kernel.packing().and_then(|(weights, _)| body.definer(weights));
        body.erase_dead(old.as_slice());
    }
    Ok(())
}

/// A nest that is to become a call.
struct Kernel {
    nest: Nest,
    product: Product,
    operands: Operands,
    /// Which factor is a constant to pack, and how.
    weights: Option<(usize, Panels)>,
}

impl Kernel {
    fn of(body: &Body, nest: Nest, min_work: i64) -> Option<Self> {
        let product = Product::of(body, nest).filter(|product| pays(body, nest, product, min_work))?;
        let operands = Operands::of(body, nest, &product).ok()?;
        let indices = body.arguments(nest.region(body));
        let panels = |factor: usize| Panels::of(body, &product, indices, &operands.accesses[factor], operands.run);
        let weights = [1, 0].into_iter().find_map(|factor| Some((factor, panels(factor)?)));
        Some(Self { nest, product, operands, weights })
    }

    fn packing(&self) -> Option<(Value, Layout)> {
        let (factor, panels) = self.weights.as_ref()?;
        Some((self.operands.accesses[*factor].buffer, panels.layout.clone()))
    }
}

/// The product that a nest is, if it will become a kernel. One that is large enough and will not gets a remark.
pub(super) fn foresee(body: &Body, nest: Nest, reassociate: bool) -> Option<Product> {
    let product = Product::of(body, nest).filter(|product| pays(body, nest, product, MIN_WORK))?;
    let reason = match Operands::of(body, nest, &product) {
        Ok(_) if reassociate => {
            return Some(Product { has_resident_weights: has_resident_weights(body, nest), ..product });
        }
        Ok(_) => "the kernels regroup its terms, which strict floating point forbids",
        Err(reason) => reason,
    };
    let points = cost::estimate(&product.sizes);
    if body.wants_remarks() && cost::is_worth_a_remark(body, nest.op(), points, cost::code_size(body, nest)) {
        body.remark(nest, || format!("this product has no kernel: {reason}"));
    }
    None
}

fn has_resident_weights(body: &Body, nest: Nest) -> bool {
    let is_repeated = body.ancestors(nest.op()).skip(1).any(|op| body.has(op, Traits::REPEATS));
    let packing = is_repeated.then(|| Kernel::of(body, nest, MIN_WORK)?.packing()).flatten();
    packing.is_some_and(|(weights, _)| (MIN_PACKED_BYTES..=RESIDENT_BYTES).contains(&bytes(body, weights)))
}

fn bytes(body: &Body, buffer: Value) -> i64 {
    cost::elements(body.ty(buffer)).saturating_mul(body.ty(buffer).element().bytes() as i64)
}

struct Operands {
    /// The two factors and the output. Of bytes, the unsigned factor is first.
    accesses: [Access; 3],
    /// For bytes, the summed axis that the kernels take in runs of four.
    run: Option<usize>,
}

impl Operands {
    /// Those of a product, or else why the kernels cannot take them.
    fn of(body: &Body, nest: Nest, product: &Product) -> Result<Self, &'static str> {
        let factors = product.factors.map(|factor| widened_bytes(body, factor).unwrap_or(factor));
        let are_bytes = match factors.map(|factor| body.ty(factor).element()) {
            [Element::F32 | Element::F64, _] => false,
            [Element::U8, Element::I8] | [Element::I8, Element::U8] => true,
            _ => return Err("the kernels take only f32, f64, and 8-bit integers that are summed in i32"),
        };
        if nest.space(body).ordered {
            return Err("its terms must be added in order");
        }
        if product.sizes.len() > Contract::MAX_AXES {
            return Err("it has more dimensions than the kernels take");
        }
        if factors.iter().any(|&factor| body.producer::<Load>(factor).is_none()) {
            return Err("a factor is computed or converted as it is read, and the kernels need it in memory");
        }
        let is_computed = |value: Value| body.definer(value).is_some() && body.is_defined_in(value, nest.op());
        let is_strided = |access: &Access| {
            let is_factor = access.writes || factors.contains(&body.result(access.op));
            is_factor && !access.index.iter().flat_map(Affine::terms).any(|&(term, _)| is_computed(term))
        };
        let accesses = <[Access; 3]>::try_from(nest::accesses(body, nest)).ok();
        let accesses = accesses.filter(|all| all.iter().all(is_strided));
        let mut accesses = accesses.ok_or("the elements of a factor do not lie at fixed strides")?;
        if !are_bytes {
            return Ok(Self { accesses, run: None });
        }

        if body.ty(accesses[0].buffer).element() == Element::I8 {
            accesses.swap(0, 1);
        }
        let indices = body.arguments(nest.region(body));
        let is_run = |&axis: &usize| {
            let is_innermost = |access: &Access| {
                let is_adjacent = body.ty(access.buffer).strides().last().is_some_and(|&stride| stride == 1);
                is_adjacent && access.index.last().is_some_and(|i| i.coefficient(indices[axis]) == 1)
            };
            let is_packed = |access: &Access| Panels::of(body, product, indices, access, Some(axis)).is_some();
            let [lhs, rhs, _] = &accesses;
            product.sizes[axis].as_constant().is_none_or(|size| size % Contract::BYTE_RUN == 0)
                && if is_packed(rhs) {
                    is_innermost(lhs)
                } else {
                    is_innermost(rhs) && (is_packed(lhs) || is_innermost(lhs))
                }
        };
        let run = product.dimensions(&[Role::Depth]).into_iter().rfind(is_run);
        Ok(Self { run: Some(run.ok_or("its bytes do not lie in runs of four along a summed dimension")?), accesses })
    }
}

/// Whether the kernels beat a vector loop: each matrix is large, and a factor is used more than once.
fn pays(body: &Body, nest: Nest, product: &Product, min_work: i64) -> bool {
    let long = |roles: &[Role]| product.dimensions(roles).into_iter().filter(|&d| product.sizes[d] != 1);
    let Some(innermost) = long(Role::KEPT).next_back() else { return false };
    if long(&[Role::Depth]).next().is_none() {
        return false;
    }
    if cost::most_points(body, &product.sizes).is_some_and(|points| points < min_work) {
        return false;
    }
    let reuse = product.extent(&[Role::Rows, Role::Columns, Role::Repeats]);
    let work = reuse.saturating_mul(product.extent(&[Role::Depth]));
    if product.roles[innermost] != Role::Batch {
        return work >= min_work;
    }

    // Where the innermost dimension of the result is a batch, vectors go across it, which a loop does as well as the
    // kernels. The exception is a depthwise convolution, where one factor is the same for all of many pixels.
    let channel = body.arguments(nest.region(body))[innermost];
    let channels = cost::estimate([&product.sizes[innermost]]);
    let ends_in_channels = |access: &Access| access.index.last().is_some_and(|i| i.coefficient(channel) == 1);
    let shares_a_factor = long(&[Role::Rows]).next().is_none() || long(&[Role::Columns]).next().is_none();
    shares_a_factor
        && channels.min(reuse) >= MIN_DEPTHWISE
        && work.saturating_mul(channels) >= min_work
        && nest::accesses(body, nest).iter().filter(|access| !access.writes).all(ends_in_channels)
}

/// One loop of a kernel's call.
#[derive(Clone)]
struct Axis {
    size: Affine,
    /// In the two factors and in the output.
    strides: [Affine; 3],
}

fn call_kernel(b: &mut Builder, kernel: &Kernel, packed: &mut PackedWeights) -> Result<()> {
    let indices = b.arguments(kernel.nest.region(b)).to_vec();
    // An expression where one index is 1, or none is, and the others are 0.
    let at = |expression: &Affine, one: Option<Value>| {
        expression.substitute(|it| if indices.contains(&it) { i64::from(one == Some(it)).into() } else { it.into() })
    };
    let sizes = kernel.product.sizes.iter();
    let mut axes: Vec<_> = sizes.map(|size| Axis { size: size.clone(), strides: Default::default() }).collect();
    let mut starts = Vec::new();
    let mut runs = Vec::new();
    for (operand, access) in kernel.operands.accesses.iter().enumerate() {
        let mut in_panels = None;
        if let Some((_, panels)) = kernel.weights.as_ref().filter(|(factor, _)| *factor == operand) {
            let (place, within) = panels.address(&indices, &access.index);
            runs.extend(panels.cuts.iter().zip(within).map(|(&cut, stride)| (cut, operand, stride)));
            in_panels = Some((packed_weights(b, access.buffer, &panels.layout, packed)?, place));
        }
        let address_at = |b: &mut Builder, one: Option<Value>| match &in_panels {
            Some((buffer, place)) => (*buffer, at(place, one)),
            None => address(b, access.buffer, &Vec::from_iter(access.index.iter().map(|i| at(i, one)))),
        };
        let (root, origin) = address_at(b, None);
        for (axis, &index) in axes.iter_mut().zip(&indices) {
            axis.strides[operand] = address_at(b, Some(index)).1 - &origin;
        }
        starts.push(Flatten::build(b, root, &[origin]));
    }

    // A cut axis now counts runs, and a new one goes along a run.
    for (cut, weights, stride) in runs {
        let outer = &mut axes[cut.axis];
        let mut inner = Axis { size: cut.run.into(), strides: outer.strides.clone() };
        inner.strides[weights] = stride.into();
        outer.size = index::div(b, &outer.size, cut.run);
        for operand in (0..3).filter(|&operand| operand != weights) {
            outer.strides[operand] = inner.strides[operand].clone() * cut.run;
        }
        axes.push(inner);
    }
    let sizes: Vec<_> = axes.iter().map(|axis| axis.size.clone()).collect();
    let [lhs, rhs, output] = [0, 1, 2].map(|operand| Vec::from_iter(axes.iter().map(|it| it.strides[operand].clone())));
    Contract::build(b, starts[0], starts[1], starts[2], &sizes, &lhs, &rhs, &output);
    b.erase(kernel.nest);
    Ok(())
}

/// The constant that each constant has become in each layout.
type PackedWeights = FxHashMap<(Value, Layout), Value>;

fn packed_weights(body: &mut Body, weights: Value, layout: &Layout, packed: &mut PackedWeights) -> Result<Value> {
    Ok(match packed.entry((weights, layout.clone())) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(unknown) => {
            let constant: Constant = body.producer(weights).expect("only constants are packed");
            let panels = layout.apply(&constant.value(body))?;
            *unknown.insert(Constant::build(&mut Builder::before(body, constant), panels))
        }
    })
}
