//! Cuts an elementwise computation at the seams of the pads and concatenations that it reads, so that those are not stored.
//!
//! ```text
//! %left = graph.concatenate %u[1:], %u[:1]          %r[:1] = %u[1:2] + %u[-1:]
//! %right = graph.concatenate %u[-1:], %u[:-1]   =>  %r[1:-1] = %u[2:] + %u[:-2]
//! %r = graph.add %left, %right                      %r[-1:] = %u[:1] + %u[-2:-1]
//! ```
//!
//! A stencil on a ring has this form, and so has the gradient of any stencil. Between the seams each pad or concatenation
//! is a slice of one of its inputs, which `fuse` reads in place. It is always legal, once the checks are explicit.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Body, Builder, Op, Result, Value, for_each_index};
use terrace_dialects::build::constants;
use terrace_dialects::graph::{self, Broadcast, Concatenate, Pad, Slice, Update};
use terrace_dialects::index;
use terrace_dialects::structured::Empty;

use crate::support::reapply_to;
use crate::{Options, Pass};

pub(crate) static SPLIT_AT_SEAMS: Pass =
    Pass::on_functions("split-at-seams", "Computes stencils piece by piece, without their pads and rolls", run);

/// The fewest elements along the last dimension, and in all, of the largest piece. Estimates: with fewer, the loops over
/// the other pieces take longer than the copies that they save.
const LEAST_ROW: i64 = 24;
const LEAST_ELEMENTS: i64 = 256;

/// The most ops that all the pieces may have together. A guard on the size of the code.
const MOST_OPS: usize = 400;

/// The result is stored, and often copied to a loop's state. So one pad or concatenation is as well off stored itself.
const LEAST_SAVED_COPIES: usize = 2;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let ops = body.walk();
    if ops.iter().filter(|&&op| copies_most(body, op)).count() < LEAST_SAVED_COPIES {
        return Ok(());
    }
    let mut seen = FxHashSet::default();
    for root in ops.into_iter().rev() {
        if body.is_erased(root) || seen.contains(&root) || !is_elementwise(body, root) {
            continue;
        }
        let expression = Expression::of(body, root);
        seen.extend(expression.ops.iter().copied());
        if let Some(cuts) = expression.cuts(body) {
            expression.split(&mut Builder::before(body, root), &cuts);
        }
    }
    Ok(())
}

fn is_static(body: &Body, op: Op) -> bool {
    let has_result = body.results(op).first().is_some_and(|&result| body.ty(result).is_tensor());
    has_result && body.operands(op).iter().chain(body.results(op)).all(|&value| body.ty(value).is_static())
}

fn is_elementwise(body: &Body, op: Op) -> bool {
    graph::function(body, op).is_some() && is_static(body, op)
}

fn is_assembly(body: &Body, op: Op) -> bool {
    let is_dense_pad = body.cast::<Pad>(op).is_some_and(|pad| pad.interior(body).iter().all(|&gap| gap == 0));
    (is_dense_pad || body.is::<Concatenate>(op)) && is_static(body, op)
}

/// Whether an op copies most of its result. A pad of a small part is left to `add-into-windows`.
fn copies_most(body: &Body, op: Op) -> bool {
    let count = |value: Value| body.ty(value).count().unwrap_or_default();
    is_assembly(body, op) && body.cast::<Pad>(op).is_none_or(|pad| count(pad.input(body)) > count(pad.result(body)) / 2)
}

/// Where a slice of consecutive elements at a known place starts.
fn slice_offsets(body: &Body, op: Op) -> Option<Vec<i64>> {
    let slice = body.cast::<Slice>(op).filter(|slice| is_static(body, op) && !slice.clamped(body))?;
    constants(&slice.offsets(body)).filter(|_| slice.strides(body).iter().all(|&stride| stride == 1))
}

/// The ops that only one elementwise op needs, that op first, and each before its operands.
struct Expression {
    ops: Vec<Op>,
}

/// A box of elements of a tensor.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Piece {
    offsets: Vec<i64>,
    sizes: Vec<i64>,
}

impl Piece {
    fn shifted(&self, by: impl Fn(usize) -> i64) -> Self {
        Self { offsets: self.offsets.iter().enumerate().map(|(d, offset)| offset + by(d)).collect(), ..self.clone() }
    }
}

impl Expression {
    fn of(body: &Body, root: Op) -> Self {
        let mut ops = vec![root];
        // The ops whose elements may be read at several indices. Arithmetic among those would be repeated.
        let mut reread = FxHashSet::default();
        let mut next = 0;
        while let Some(&user) = ops.get(next).filter(|_| ops.len() <= MOST_OPS) {
            next += 1;
            for &operand in body.operands(user) {
                let is_new = |op: &Op| body.parent(*op) == body.parent(root) && !ops.contains(op);
                let Some(op) = body.definer(operand).filter(is_new) else { continue };
                let mut users = body.users(operand);
                let is_shifted = body.uses(operand).len() > 1 && users.clone().any(|user| !is_elementwise(body, user));
                let is_reread = is_shifted || users.clone().any(|user| reread.contains(&user));
                let moves = is_assembly(body, op) || slice_offsets(body, op).is_some();
                if (moves || (is_elementwise(body, op) && !is_reread)) && users.all(|user| ops.contains(&user)) {
                    ops.push(op);
                    reread.extend(is_reread.then_some(op));
                }
            }
        }
        Self { ops }
    }

    /// For each dimension, where the pieces start and where the last one ends, if the split is worth it.
    fn cuts(&self, body: &Body) -> Option<Vec<Vec<i64>>> {
        if self.ops.iter().filter(|&&op| copies_most(body, op)).count() < LEAST_SAVED_COPIES {
            return None;
        }
        let mut seams: FxHashMap<Value, Vec<(usize, i64)>> = FxHashMap::default();
        for &op in self.ops.iter().rev() {
            let shape = body.ty(body.result(op)).static_shape()?;
            let mut own = Vec::new();
            for (input, start) in placements(body, op) {
                let sizes = body.ty(input).static_shape()?;
                own.extend((0..shape.len()).flat_map(|d| [(d, start[d]), (d, start[d] + sizes[d])]));
                own.extend(seams.get(&input).into_iter().flatten().map(|&(d, seam)| (d, seam + start[d])));
            }
            own.retain(|&(d, seam)| 0 < seam && seam < shape[d]);
            own.sort_unstable();
            own.dedup();
            seams.insert(body.result(op), own);
        }
        let result = body.result(self.ops[0]);
        let along = |(d, size)| {
            let inner = seams[&result].iter().filter(|seam| seam.0 == d).map(|seam| seam.1);
            Vec::from_iter([0].into_iter().chain(inner).chain([size]))
        };
        let cuts = Vec::from_iter(body.ty(result).static_shape()?.into_iter().enumerate().map(along));

        let widest = Vec::from_iter(cuts.iter().filter_map(|cuts| cuts.windows(2).map(|ends| ends[1] - ends[0]).max()));
        let pieces = cuts.iter().map(|cuts| cuts.len() - 1).fold(1, usize::saturating_mul);
        let computing = self.ops.iter().filter(|&&op| is_elementwise(body, op)).count();
        let is_large = *widest.last()? >= LEAST_ROW && widest.iter().product::<i64>() >= LEAST_ELEMENTS;
        (is_large && pieces.saturating_mul(computing) <= MOST_OPS).then_some(cuts)
    }

    fn split(&self, b: &mut Builder, cuts: &[Vec<i64>]) {
        let result = b.result(self.ops[0]);
        let sizes = Vec::from_iter(cuts.iter().map(|cuts| cuts[cuts.len() - 1]));
        let mut whole = Empty::of(b, &index::constants(&sizes), b.ty(result).element());
        let counts = Vec::from_iter(cuts.iter().map(|cuts| cuts.len() as i64 - 1));
        let mut known = FxHashMap::default();
        let add_piece = |position: &[i64]| {
            let ends = cuts.iter().zip(position).map(|(cuts, &n)| (cuts[n as usize], cuts[n as usize + 1]));
            let (offsets, sizes) = ends.map(|(start, end)| (start, end - start)).unzip();
            let piece = Piece { offsets, sizes };
            let part = self.part(b, result, &piece, &mut known);
            whole = Update::place(b, whole, part, &index::constants(&piece.offsets));
            Result::<_>::Ok(())
        };
        for_each_index(&counts, add_piece).expect("no piece fails");
        b.replace(self.ops[0], [whole]);
        b.erase_dead(&Vec::from_iter(self.ops.iter().rev().copied()));
    }

    /// A piece of a value that crosses none of its seams.
    fn part(
        &self,
        b: &mut Builder,
        value: Value,
        piece: &Piece,
        known: &mut FxHashMap<(Value, Piece), Value>,
    ) -> Value {
        if let Some(&part) = known.get(&(value, piece.clone())) {
            return part;
        }
        let sizes = index::constants(&piece.sizes);
        let part = match b.definer(value).filter(|op| self.ops.contains(op)) {
            None => Slice::window(b, value, &index::constants(&piece.offsets), &sizes),
            Some(op) if is_elementwise(b, op) => {
                let parts =
                    Vec::from_iter(b.operands(op).to_vec().into_iter().map(|it| self.part(b, it, piece, known)));
                reapply_to(b, op, &parts)
            }
            Some(op) => {
                let mut inputs =
                    placements(b, op).into_iter().map(|(input, start)| (input, piece.shifted(|d| -start[d])));
                let holds = |(input, inside): &(Value, Piece)| {
                    let shape = b.ty(*input).static_shape().unwrap_or_default();
                    inside.offsets.iter().zip(shape).all(|(offset, size)| (0..size).contains(offset))
                };
                match inputs.find(holds) {
                    Some((input, inside)) => self.part(b, input, &inside, known),
                    None => Broadcast::fill(b, b.cast::<Pad>(op).expect("only a pad has gaps").fill(b), &sizes),
                }
            }
        };
        known.insert((value, piece.clone()), part);
        part
    }
}

/// The tensors that an op of an expression reads, each with where its first element lies in the result.
fn placements(body: &Body, op: Op) -> Vec<(Value, Vec<i64>)> {
    let mut start = vec![0; body.ty(body.result(op)).rank()];
    if let Some(pad) = body.cast::<Pad>(op) {
        return vec![(pad.input(body), pad.low(body))];
    } else if let Some(offsets) = slice_offsets(body, op) {
        return vec![(body.operands(op)[0], offsets.iter().map(|offset| -offset).collect())];
    }
    let joined = body.cast::<Concatenate>(op).map(|concatenate| concatenate.dimension(body));
    let place = |&input: &Value| {
        let own = start.clone();
        if let Some(d) = joined {
            start[d] += body.ty(input).shape()[d].get().unwrap_or_default();
        }
        (input, own)
    };
    body.operands(op).iter().map(place).collect()
}
