//! Turns every access into an address and a linear index, and removes the subviews and reshapes.
//!
//! The part of an offset that does not change in the innermost loop around an access goes into a `buffer.flatten`
//! before that loop, which all accesses with the same root and the same such part share. The buffers that views are
//! made from must be contiguous, and a view that is not only accessed must lie at a fixed place.
//!
//! ```text
//! %tile = buffer.subview %a[%i, 8] sizes [1, 4] ...        %row = buffer.flatten %a[%i * 16]
//! scan.for %j = 0 to 4 {                              =>   scan.for %j = 0 to 4 {
//!   %x = buffer.load %tile[0, %j]                            %x = buffer.load %row[%j + 8]
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Call, Contract, Dim, Flatten, Reshape, Subview, View};
use terrace_dialects::host::Invoke;
use terrace_dialects::{index, shape};

use super::address;
use crate::support::{Access, redirect, replace_by_index};
use crate::{Options, Pass, stages};

pub(crate) static FLATTEN_BUFFERS: Pass =
    Pass::on_functions("flatten-buffers", "Turns accesses through views into addresses and linear indices", run)
        .takes(&stages::SCHEDULED)
        .leaves(&stages::FLAT);

/// The longest chain of ops that is moved out of a loop for the sake of one term. A guard on compile time.
const HOISTING_DEPTH: usize = 6;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let mut bases = Bases::default();
    for op in body.walk() {
        if let Some(access) = Access::of(body, op) {
            bases.flatten_access(body, &access)?;
        } else if body.is::<Contract>(op) {
            flatten_operands(body, op)?;
        } else if body.is::<Call>(op) || body.is::<Invoke>(op) {
            pass_whole(body, op)?;
        } else if let Some(dim) = body.cast::<Dim>(op) {
            resolve_size(body, dim);
        }
    }
    remove_views(body)
}

type Terms = SmallVec<[(Value, i64); 4]>;

/// The flattens made so far: by the loop that they stand before, if any, their root and their offset.
#[derive(Default)]
struct Bases(FxHashMap<(Option<Op>, Value, Terms), Value>);

impl Bases {
    fn flatten_access(&mut self, body: &mut Body, access: &Access) -> Result<()> {
        let op = access.op;
        let (root, offset) = checked_address(body, op, access.buffer, &access.index)?;
        if body.ty(root).rank() == 0 && offset == 0 && body.ty(access.value(body)).is_scalar() {
            redirect(body, op, root, &[]);
            return Ok(());
        }

        let innermost = body.ancestors(op).find(|&around| body.has(around, Traits::REPEATS));
        let innermost = innermost.filter(|&around| hoist(body, root, around, HOISTING_DEPTH));
        let mut is_outer = |term: Value| innermost.is_some_and(|around| hoist(body, term, around, HOISTING_DEPTH));
        let mut outer: Terms = offset.terms().iter().copied().filter(|&(term, _)| is_outer(term)).collect();
        outer.sort_unstable();
        let inner = offset - sum(&outer);
        let base = self.base(body, innermost.filter(|_| !outer.is_empty()), root, outer);
        redirect(body, op, base, &[inner]);
        Ok(())
    }

    /// The row that starts `offset` elements into `root`, made before a loop or else right where the root is defined.
    fn base(&mut self, body: &mut Body, before: Option<Op>, root: Value, offset: Terms) -> Value {
        if offset.is_empty() && body.ty(root).rank() == 1 {
            return root;
        }
        *self.0.entry((before, root, offset)).or_insert_with_key(|(.., offset)| {
            let anchor = before.unwrap_or_else(|| shape::after_definition(body, root));
            Flatten::build(&mut Builder::before(body, anchor), root, &[sum(offset)])
        })
    }
}

fn sum(terms: &Terms) -> Affine {
    terms.iter().fold(0.into(), |sum: Affine, &(term, coefficient)| sum + Affine::from(term) * coefficient)
}

/// Makes a value available before a loop, if it is the same in every step and `depth` ops deep at most.
fn hoist(body: &mut Body, value: Value, around: Op, depth: usize) -> bool {
    if !body.is_defined_in(value, around) {
        return true;
    }
    let is_movable = |&op: &Op| depth > 0 && body.blocks(op).is_empty() && body.is_speculatable(op);
    let Some(op) = body.definer(value).filter(is_movable) else { return false };
    let is_invariant = (0..body.operands(op).len()).all(|i| hoist(body, body.operands(op)[i], around, depth - 1));
    if is_invariant {
        body.move_before(op, around);
    }
    is_invariant
}

/// The root and the offset of an element that `op` accesses.
fn checked_address(body: &mut Body, op: Op, buffer: Value, index: &[Affine]) -> Result<(Value, Affine)> {
    let index: Vec<_> = index.iter().map(|i| index::expand(body, i)).collect();
    let (root, offset) = address(&mut Builder::before(body, op), buffer, &index);
    if body.ty(root).is_contiguous() {
        return Ok((root, index::expand(body, &offset)));
    }
    let error = body.error(op, "cannot compile an access to a strided buffer that is not a view of a contiguous one");
    Err(error.with_label(&body.value_location(root), format!("this is {}", body.ty(root))))
}

/// The root and the offset of a buffer's first element.
fn start(body: &mut Body, op: Op, buffer: Value) -> Result<(Value, Affine)> {
    checked_address(body, op, buffer, &vec![0.into(); body.ty(buffer).rank()])
}

fn flatten_operands(body: &mut Body, op: Op) -> Result<()> {
    for position in 0..body.operands(op).len() {
        let operand = body.operands(op)[position];
        if body.ty(operand).is_memref() {
            let (root, offset) = start(body, op, operand)?;
            let flat = Flatten::build(&mut Builder::before(body, op), root, &[offset]);
            body.set_operand(op, position, flat);
        }
    }
    Ok(())
}

/// Gives a call each contiguous view that it takes as an address and sizes.
fn pass_whole(body: &mut Body, op: Op) -> Result<()> {
    for position in 0..body.operands(op).len() {
        let view = body.operands(op)[position];
        if body.definer(view).is_some_and(|definer| body.is::<Subview>(definer) || body.is::<Reshape>(definer)) {
            let (root, offset) = start(body, op, view)?;
            let b = &mut Builder::before(body, op);
            let mut sizes = shape::sizes(b, view);
            sizes.retain(|size| size.as_constant().is_none());
            let sizes: Vec<_> = sizes.iter().map(|size| index::value(b, size)).collect();
            let whole = View::build(b, root, &sizes, &[offset], b.ty(view));
            b.set_operand(op, position, whole);
        }
    }
    Ok(())
}

fn resolve_size(body: &mut Body, dim: Dim) {
    let (source, dimension) = (dim.source(body), dim.dimension(body));
    let b = &mut Builder::before(body, dim);
    if let Some(size) = shape::derived_size(b, source, dimension) {
        replace_by_index(b, dim, &size);
    }
}

/// Erases the views that nothing needs any more, last first, and gives the others a fixed place in their roots.
fn remove_views(body: &mut Body) -> Result<()> {
    for op in body.walk().into_iter().rev() {
        if body.has(op, Traits::VIEW) && body.is_dead(op) {
            body.erase(op);
        } else if body.is::<Subview>(op) || body.is::<Reshape>(op) {
            pin(body, op)?;
        }
    }
    Ok(())
}

/// Turns a view that is passed on whole into a `buffer.view`.
fn pin(body: &mut Body, op: Op) -> Result<()> {
    let view = body.result(op);
    let (root, offset) = start(body, op, view)?;
    let ty = body.ty(view);
    let room = body.ty(root).count().zip(ty.count()).map(|(whole, part)| whole - part);
    let Some((first, _)) =
        offset.as_constant().zip(room).filter(|(first, room)| ty.is_contiguous() && (0..=*room).contains(first))
    else {
        let error = body.error(op, "cannot compile a view that is passed on, unless it is contiguous and fixed");
        let user = body.users(view).min().expect("the view is used");
        return Err(error.with_label(body.location(user), "it is passed on here"));
    };
    body.mutate(op, View::state(root, &[], &[first.into()]));
    Ok(())
}
