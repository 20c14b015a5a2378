//! Questions about a `structured.nest` that several passes ask.

use terrace_core::{Affine, Body, Builder, OpType, Value};
use terrace_dialects::buffer::{Load, Subview};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::structured::{Nest, Space};
use terrace_dialects::{index, shape};

use crate::rounding::regroups_exactly;
use crate::support::{Access, region_of};

/// The accesses of a nest's body in order, and then one for each reduction.
pub(crate) fn accesses(body: &Body, nest: Nest) -> Vec<Access> {
    let expanded =
        |access: Access| Access { index: access.index.iter().map(|i| index::expand(body, i)).collect(), ..access };
    let in_body = body.nested(nest.op()).into_iter().filter_map(|op| Access::of(body, op)).map(expanded);
    let kept = shape::pick(body.arguments(nest.region(body)), &nest.space(body).kept());
    let output =
        |buffer| Access { op: nest.op(), buffer, index: kept.iter().map(|&i| i.into()).collect(), writes: true };
    in_body.chain(nest.outputs(body).into_iter().map(output)).collect()
}

/// The function of each reduction, if all of them may be regrouped. `reassociate` allows that for sums and products
/// of floats, where it changes the rounding.
pub(crate) fn regroupable(body: &Body, space: &Space, reassociate: bool) -> Option<Vec<Function>> {
    let function = |(position, &init): (usize, &Value)| {
        let (function, element) =
            (graph::combining_function(body, space.combiner?, position)?, body.ty(init).element());
        let is_exact = regroups_exactly(function, element);
        function.identity(element).filter(|_| is_exact || (reassociate && !space.ordered)).map(|_| function)
    };
    space.inits.iter().enumerate().map(function).collect()
}

/// Why a nest's reductions are not [`regroupable`], for a remark.
pub(super) fn why_ordered(body: &Body, space: &Space, reassociate: bool) -> Option<&'static str> {
    if regroupable(body, space, reassociate).is_some() {
        None
    } else if space.ordered {
        Some("this reduction must take its terms in order")
    } else if regroupable(body, space, true).is_some() {
        Some("strict floating point keeps its terms in order")
    } else {
        Some("its combiner is not a single function whose terms may be regrouped, such as a sum or a maximum")
    }
}

/// Along how many leading dimensions an index is the `point` of a structured op with these sizes.
pub(crate) fn aligned_depth(index: &[Affine], point: &[Value], sizes: &[Affine]) -> usize {
    let own = point.iter().zip(sizes);
    index.iter().zip(own).take_while(|&(i, (&own, size))| i.as_value() == Some(own) || (*size == 1 && *i == 0)).count()
}

/// Makes a nest without reductions, whose body `fill` builds from the index.
pub(crate) fn build(b: &mut Builder, sizes: &[Affine], fill: impl FnOnce(&mut Builder, &[Affine])) -> Nest {
    let region = region_of(b, sizes.len(), |b, index| {
        fill(b, index);
        Vec::new()
    });
    Nest::wrap(b.create(Space::parallel(sizes.to_vec(), region).nest(&[])))
}

/// Makes the nest that gives the outputs of `whole`, by combining its `partials` along one of their dimensions.
pub(crate) fn combine_partials(
    b: &mut Builder,
    whole: Nest,
    partials: &[Value],
    sizes: &[Affine],
    along: usize,
    functions: &[Function],
) -> Nest {
    let region = region_of(b, sizes.len(), |b, index| partials.iter().map(|&it| Load::element(b, it, index)).collect());
    let combiner = Some(graph::combiner_of_each(b, functions, &b.types(&whole.inits(b))));
    let space = Space { sizes: sizes.to_vec(), reduced: vec![along], region, combiner, ..whole.space(b) };
    Nest::wrap(b.create(space.nest(&whole.outputs(b))))
}

/// Makes one dimension of a nest run over `size` positions from `offset` on. Its outputs are left as they are.
pub(crate) fn restrict(body: &mut Body, nest: Nest, dimension: usize, offset: &Affine, size: Affine) {
    let (block, mut sizes) = (nest.region(body), nest.sizes(body));
    sizes[dimension] = size;
    body.set_index_list(nest.op(), 0, &sizes);
    let (local, start) = (body.arguments(block)[dimension], body.first(block).expect("a region has ops"));
    let b = &mut Builder::before(body, start);
    let offset = index::value(b, offset);
    let global = graph::apply(b, Function::Add, &[local, offset]);
    b.replace_uses_if(local, global, |body, user| body.definer(global) != Some(user));
}

/// Makes a nest that was restricted to `offsets` write only that part of each output, unless the output `is_part`.
pub(crate) fn restrict_outputs(
    b: &mut Builder,
    nest: Nest,
    offsets: &[Affine],
    is_part: impl Fn(&Body, Value) -> bool,
) {
    let space = nest.space(b);
    let [offsets, sizes] = [offsets, &space.sizes].map(|list| shape::pick(list, &space.kept()));
    let outputs = nest.outputs(b).into_iter();
    let parts: Vec<_> =
        outputs.map(|it| if is_part(b, it) { it } else { Subview::window(b, it, &offsets, &sizes) }).collect();
    b.set_operands(nest.op(), 1, &parts);
}

/// The index at a row-major position.
pub(crate) fn delinearize(b: &mut Builder, position: &Affine, sizes: &[Affine]) -> Vec<Affine> {
    let (mut index, mut position) = (vec![Affine::default(); sizes.len()], position.clone());
    let Some(outermost) = sizes.iter().position(|size| *size != 1) else { return index };
    for d in (outermost + 1..sizes.len()).rev().filter(|&d| sizes[d] != 1) {
        let operands = [index::value(b, &position), index::value(b, &sizes[d])];
        index[d] = graph::apply(b, Function::Rem, &operands).into();
        position = graph::apply(b, Function::Div, &operands).into();
    }
    index[outermost] = position;
    index
}
