//! Hands large sums of products to the runtime's kernels, which use the host's widest vectors.
//!
//! ```text
//! structured.nest (%i < m, %j < n, reduce %k < d)        buffer.contract [m, n, d]
//!     from(%zero) into(%c) {                         =>    %a by [d, 0, 1], %b by [0, 1, n]
//!   yield %a[%i, %k] * %b[%k, %j] } combine graph.add      into %c by [n, 1, 0]
//! ```
//!
//! It takes any [`Product`] whose factors are floats that lie at fixed strides. The kernels regroup the terms and fuse
//! multiplies with adds, so it is not legal under strict floating point.

use terrace_core::{Affine, Body, Builder, Element, Result, Value};
use terrace_dialects::buffer::{Contract, Flatten, Load};
use terrace_dialects::structured::Nest;

use super::nest;
use super::product::{Product, Role};
use crate::memory::address;
use crate::support::Access;
use crate::{Options, Pass, PassOption, cost, stages};

pub(crate) static SELECT_KERNELS: Pass =
    Pass::on_functions("select-kernels", "Calls the runtime's kernels for large sums of products", run)
        .takes(&stages::BUFFERS)
        .with_options(&[PassOption::int(
            "min-work",
            MIN_WORK,
            0..=i64::MAX,
            "The fewest products in one matrix that are worth a call",
        )]);

/// The default of `min-work`. An estimate: a loop does this many products in about the time that a call takes to start.
const MIN_WORK: i64 = 1024;
/// The fewest channels of a depthwise convolution, and the fewest pixels, that are worth the kernel. An estimate: they
/// fill its widest vector, and two of its tiles.
const MIN_DEPTHWISE: i64 = 16;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for nest in body.find::<Nest>() {
        if let Some(product) = Product::of(body, nest)
            && let Ok(operands) = operands(body, nest, &product)
            && pays(body, nest, &product, options.int("min-work"))
        {
            call_kernel(&mut Builder::before(body, nest), nest, &product.sizes, &operands);
        }
    }
    Ok(())
}

/// The product that a nest is, if it will become a kernel. One that is large enough and will not gets a remark.
pub(super) fn foresee(body: &Body, nest: Nest, reassociate: bool) -> Option<Product> {
    let product = Product::of(body, nest).filter(|product| pays(body, nest, product, MIN_WORK))?;
    let reason = match operands(body, nest, &product) {
        Ok(_) if reassociate => return Some(product),
        Ok(_) => "the kernels regroup its terms, which strict floating point forbids",
        Err(reason) => reason,
    };
    let points = cost::estimate(&product.sizes);
    if body.wants_remarks() && cost::is_worth_a_remark(body, nest.op(), points, cost::code_size(body, nest)) {
        body.remark(nest, || format!("this product has no kernel: {reason}"));
    }
    None
}

/// The two factors and the output, or else why the kernels cannot take them.
fn operands(body: &Body, nest: Nest, product: &Product) -> Result<[Access; 3], &'static str> {
    if !matches!(body.ty(product.factors[0]).element(), Element::F32 | Element::F64) {
        return Err("the kernels take only f32 and f64");
    }
    if nest.space(body).ordered {
        return Err("its terms must be added in order");
    }
    if product.sizes.len() > Contract::MAX_AXES {
        return Err("it has more dimensions than the kernels take");
    }
    if product.factors.iter().any(|&factor| body.producer::<Load>(factor).is_none()) {
        return Err("a factor is computed or converted as it is read, and the kernels need it in memory");
    }
    let is_computed = |value: Value| body.definer(value).is_some() && body.is_defined_in(value, nest.op());
    let is_strided = |access: &Access| {
        let is_factor = access.writes || product.factors.contains(&body.result(access.op));
        is_factor && !access.index.iter().flat_map(Affine::terms).any(|&(term, _)| is_computed(term))
    };
    let operands = <[Access; 3]>::try_from(nest::accesses(body, nest)).ok();
    operands.filter(|all| all.iter().all(is_strided)).ok_or("the elements of a factor do not lie at fixed strides")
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

fn call_kernel(b: &mut Builder, nest: Nest, sizes: &[Affine], operands: &[Access; 3]) {
    let indices = b.arguments(nest.region(b)).to_vec();
    let [(lhs, lhs_strides), (rhs, rhs_strides), (output, output_strides)] = operands.each_ref().map(|access| {
        // The address where one index is 1, or none is, and the others are 0.
        let mut address_at = |one: Option<Value>| {
            let fix = |value: Value| {
                if indices.contains(&value) { i64::from(one == Some(value)).into() } else { value.into() }
            };
            address(b, access.buffer, &access.index.iter().map(|i| i.substitute(fix)).collect::<Vec<_>>())
        };
        let (root, origin) = address_at(None);
        let strides: Vec<Affine> = indices.iter().map(|&i| address_at(Some(i)).1 - &origin).collect();
        (Flatten::build(b, root, &[origin]), strides)
    });
    Contract::build(b, lhs, rhs, output, sizes, &lhs_strides, &rhs_strides, &output_strides);
    b.erase(nest);
}
