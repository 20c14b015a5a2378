//! Operators that rearrange, repeat or join whole tensors.

use super::prelude::*;

operators! {
    "Concat-4(inputs*) axis" => |n, b| {
        let inputs = n.all()?;
        concatenate(b, &inputs, node::axis(n.required_int("axis")?, b.ty(inputs[0]).rank())?)
    },
    "DepthToSpace-1(input) blocksize mode" => depth_to_space,
    "Expand-8(input, #shape)" => expand,
    "Flatten-1(input) axis" => |n, b| {
        let (input, given) = (n.input(0)?, n.int("axis", 1)?);
        let rank = b.ty(input).rank();
        to_matrix(b, input, if given == rank as i64 { rank } else { node::axis(given, rank)? })
    },
    "Reshape-5(data, #shape) allowzero" => reshape_node,
    "SpaceToDepth-1(input) blocksize mode" => space_to_depth,
    "Squeeze-1(data, !axes?) axes" => squeeze_node,
    "Tile-6(input, #repeats)" => tile,
    "Transpose-1(data) perm" => |n, b| {
        let (data, rank) = (n.input(0)?, b.ty(n.input(0)?).rank());
        let order = n.ints("perm")?.map_or(Ok((0..rank).rev().collect()), |order| node::axes(&order, rank))?;
        transpose(b, data, &order)
    },
    "Unsqueeze-1(data, !axes) axes" => |n, b| {
        let (data, Some(axes)) = (n.input(0)?, n.integers(b, 1)?) else { bail!("it needs `axes`") };
        keep_dims(b, data, &node::axes(&axes, b.ty(data).rank() + axes.len())?)
    },
}

/// The matrix whose rows are made of the dimensions from `axis` on.
pub(super) fn to_matrix(b: &mut Builder, tensor: Value, axis: usize) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    let matrix = [sizes::product(b, &sizes[..axis]), sizes::product(b, &sizes[axis..])];
    reshape(b, tensor, &matrix)
}

fn expand(n: &Node, b: &mut Builder) -> Result<Value> {
    let (own, wanted) = (shape::sizes(b, n.input(0)?), n.sizes(b, 1)?);
    let sizes = broadcast::join_shapes(b, &own, &wanted)?;
    for (wanted, size) in wanted.iter().rev().zip(sizes.iter().rev()).filter(|&(it, size)| *it != 1 && it != size) {
        let fits = [1.into(), size.clone()].map(|allowed| sizes::compare(b, Predicate::Eq, wanted, &allowed));
        let fits = graph::apply(b, Function::Or, &fits);
        sizes::assert(b, fits, "the input cannot be broadcast to the shape");
    }
    broadcast::expand(b, n.input(0)?, &sizes)
}

fn reshape_node(n: &Node, b: &mut Builder) -> Result<Value> {
    let (data, mut wanted) = (n.input(0)?, n.sizes(b, 1)?);
    let own = shape::sizes(b, data);
    if !n.is_one("allowzero", false)? {
        wanted.iter_mut().zip(&own).for_each(|(wanted, own)| *wanted = copy_if_zero(b, wanted, own));
    }
    let is_open: Vec<_> = wanted.iter().map(|size| sizes::compare(b, Predicate::Eq, size, &(-1).into())).collect();
    ensure!(wanted.iter().filter(|&size| *size == -1).count() <= 1, "only one size may be -1");
    let given: Vec<_> =
        wanted.iter().zip(&is_open).map(|(size, &open)| sizes::select(b, open, &1.into(), size)).collect();
    let (count, given) = (sizes::product(b, &own), sizes::product(b, &given));
    let rest = sizes::div(b, &count, &given);
    let sizes: Vec<_> = wanted.iter().zip(is_open).map(|(size, open)| sizes::select(b, open, &rest, size)).collect();
    reshape(b, data, &sizes)
}

/// In a shape, 0 stands for the input's own size. A size of another tensor keeps its name instead, which is as good
/// unless it is 0 where the input's is not. That is an error.
fn copy_if_zero(b: &mut Builder, wanted: &Affine, own: &Affine) -> Affine {
    let is_zero = sizes::compare(b, Predicate::Eq, wanted, &0.into());
    if b.splat_value(is_zero).is_some() || wanted == own || !sizes::proves(b, &0.into(), wanted, 0) {
        return sizes::select(b, is_zero, own, wanted);
    }
    let meant = sizes::select(b, is_zero, own, wanted);
    let agrees = sizes::compare(b, Predicate::Eq, &meant, wanted);
    sizes::assert(b, agrees, "a dynamic size of 0 is not supported in this shape without `allowzero`");
    wanted.clone()
}

fn squeeze_node(n: &Node, b: &mut Builder) -> Result<Value> {
    let (data, ty) = (n.input(0)?, b.ty(n.input(0)?));
    let named = node::axis_set(&n.integers(b, 1)?.unwrap_or_default(), ty.rank())?;
    let names_none = named.is_empty();
    let axes = if names_none { (0..ty.rank()).filter(|&d| ty.shape()[d] == 1).collect() } else { named };
    for (d, size) in shape::sizes(b, data).iter().enumerate() {
        if axes.contains(&d) {
            sizes::require(b, size, Predicate::Eq, &1.into(), "a dimension that is squeezed must have size 1")?;
        } else if names_none {
            // The rank has been settled as if it were not.
            sizes::require(b, size, Predicate::Ne, &1.into(), "a dynamic size of 1 is not supported without `axes`")?;
        }
    }
    squeeze(b, data, &axes)
}

fn tile(n: &Node, b: &mut Builder) -> Result<Value> {
    let (mut tiled, repeats) = (n.input(0)?, n.sizes(b, 1)?);
    ensure!(repeats.len() == b.ty(tiled).rank(), "it needs a number of repeats for each dimension");
    for (axis, times) in repeats.into_iter().enumerate().filter(|(_, times)| *times != 1) {
        let mut sizes = shape::sizes(b, tiled);
        sizes.insert(axis, times);
        let copies = make(b, graph::Broadcast::state(tiled, &sizes, shape::other_dimensions(&[axis], sizes.len())))?;
        tiled = merge(b, copies, axis..axis + 2)?;
    }
    Ok(tiled)
}

/// The size of a block, and the order that takes (batch, the three parts of the depth, height, width) to
/// (batch, channel, height, row in the block, width, column in the block).
fn blocks(n: &Node) -> Result<(i64, [usize; 6])> {
    let order = if n.choice("mode", "DCR CRD")? == "DCR" { [0, 3, 4, 1, 5, 2] } else { [0, 1, 4, 2, 5, 3] };
    Ok((n.count("blocksize")?, order))
}

fn depth_to_space(n: &Node, b: &mut Builder) -> Result<Value> {
    let ((block, order), [batch, depth, height, width]) = (blocks(n)?, dims(b, n.input(0)?)?);
    let channels = sizes::div(b, &depth, &(block * block).into());
    let spread = [batch, channels, height, block.into(), width, block.into()];
    let parts = reshape(b, n.input(0)?, &shape::pick(&spread, &shape::inverse(&order)))?;
    let spread = transpose(b, parts, &order)?;
    let rows = merge(b, spread, 4..6)?;
    merge(b, rows, 2..4)
}

fn space_to_depth(n: &Node, b: &mut Builder) -> Result<Value> {
    let ((block, order), [batch, channels, height, width]) = (blocks(n)?, dims(b, n.input(0)?)?);
    let [rows, columns] = [height, width].map(|size| sizes::div(b, &size, &block.into()));
    let spread = reshape(b, n.input(0)?, &[batch, channels, rows, block.into(), columns, block.into()])?;
    let parts = transpose(b, spread, &shape::inverse(&order))?;
    merge(b, parts, 1..4)
}
