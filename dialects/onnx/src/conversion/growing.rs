//! Loops whose states change their shapes: a sequence that is appended to, or a tensor that grows by `Concat`.
//!
//! Such a state lies at the start of a flat tensor, with its first changing dimension outermost, and the sizes that change
//! are states too. A step that only appends along that dimension writes only what is new. A loop can enlarge a tensor only at
//! the end of a step, so each step makes room for its new elements and passes them on, and the next one puts them in place.
//!
//! Which sizes change shows only when the body is converted. So that is done again, until the [`Form`]s hold.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Builder, Op, Result, Scalar, Traits, Type, Value, bail, ensure};
use terrace_dialects::build::sizes;
use terrace_dialects::build::tensors::{concatenate, flatten, has_sizes, move_axis, reshape, rows};
use terrace_dialects::graph::{self, Concatenate, Function, Pad, Predicate, Reshape, Transpose, Update};
use terrace_dialects::scan::{While, Yield};
use terrace_dialects::structured::Resize;
use terrace_dialects::{index, shape};

use super::node::{Item, empty_stack};

/// What has been found out about a state.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Form {
    /// For a sequence that starts empty, the type of its stack once it is not.
    filled: Option<Type>,
    /// The dimensions whose sizes change, in order.
    changing: Vec<usize>,
}

/// Builds a step from its position and the states. Returns whether to go on, and the next states.
pub(super) type Step<'s> = &'s dyn Fn(&mut Builder, Value, Vec<Item>) -> Result<(Value, Vec<Item>)>;

/// Builds a loop of at most so many steps, and returns its final states.
pub(super) fn repeat(
    b: &mut Builder,
    steps: &Affine,
    initial: &[Item],
    forms: &mut Vec<Form>,
    step: Step,
) -> Result<Vec<Item>> {
    forms.resize(initial.len(), Form::default());
    loop {
        let states = initial.iter().zip(&*forms).map(|(item, form)| State::new(b, item, form));
        let states = states.collect::<Result<Vec<_>>>()?;
        let (attempt, found) = attempt(b, steps, &states, step)?;
        if found == *forms {
            let results = attempt.results(b);
            return Ok(read_all(b, &states, &results[COUNTERS..])?.into_iter().map(|current| current.item).collect());
        }
        b.erase(attempt);
        *forms = found;
    }
}

/// The loop's first states are the position of the step, and whether to take it.
const COUNTERS: usize = 2;

/// Builds the loop. It is right only if the forms that it returns are those that the states have.
fn attempt(b: &mut Builder, steps: &Affine, states: &[State], step: Step) -> Result<(While, Vec<Form>)> {
    let mut initial = vec![b.index(0), b.constant(Scalar::from(true))];
    initial.extend(states.iter().flat_map(|state| &state.initial));
    let types = b.types(&initial);
    let test = b.region(&types, |b, carried| {
        let has_steps = index::compare(b, Predicate::Lt, &carried[0].into(), steps);
        let goes_on = graph::apply(b, Function::And, &[has_steps, carried[1]]);
        Yield::build(b, &[goes_on]);
    });
    let region = b.region(&types, |b, carried| _ = Yield::build(b, carried));
    let attempt = While::build(b, &initial, test, region);

    let (carried, end) = (b.arguments(region).to_vec(), b.terminator(region));
    let b = &mut b.moved_before(end);
    let currents = read_all(b, states, &carried[COUNTERS..])?;
    let (goes_on, nexts) = step(b, carried[0], currents.iter().map(|current| current.item.clone()).collect())?;
    ensure!(nexts.len() == states.len(), "a step gives {} states, not {}", nexts.len(), states.len());

    let (mut yielded, mut forms) = (vec![index::value(b, &(Affine::from(carried[0]) + 1)), goes_on], Vec::new());
    for ((state, current), next) in states.iter().zip(&currents).zip(nexts) {
        let next = state.tensor_of(b, &next, current)?;
        forms.push(state.form_after(b, current, next)?);
        if let Some(next) = next.filter(|_| forms.last() == Some(&state.form)) {
            yielded.extend(state.write(b, current, next)?);
        }
    }
    if yielded.len() == carried.len() {
        b.mutate(end, Yield::state(&yielded));
    }
    Ok((attempt, forms))
}

/// One state of the ONNX loop.
struct State {
    form: Form,
    is_sequence: bool,
    /// Its sizes before the first step.
    sizes: Vec<Affine>,
    /// What the loop starts with for it. That is nothing for a sequence that is not known ever to hold a tensor, the tensor
    /// if its shape is steady, and else the storage, the new elements and the sizes that change.
    initial: Vec<Value>,
}

/// A state as a step, or what follows the loop, sees it.
struct Current {
    item: Item,
    tensor: Option<Value>,
    sizes: Vec<Affine>,
    /// The flat tensor, with all of the state in it.
    storage: Option<Value>,
}

fn read_all(b: &mut Builder, states: &[State], mut carried: &[Value]) -> Result<Vec<Current>> {
    let read = |state: &State| {
        let own;
        (own, carried) = carried.split_at(state.initial.len());
        state.read(b, own)
    };
    states.iter().map(read).collect()
}

impl State {
    fn new(b: &mut Builder, item: &Item, form: &Form) -> Result<Self> {
        let is_sequence = item.is_sequence();
        let tensor = match (if is_sequence { item.stack(b)? } else { Some(item.tensor()?) }, form.filled) {
            (Some(tensor), _) => tensor,
            (None, Some(ty)) => empty_stack(b, ty)?,
            (None, None) => {
                return Ok(Self { form: form.clone(), is_sequence, sizes: Vec::new(), initial: Vec::new() });
            }
        };
        let sizes = shape::sizes(b, tensor);
        ensure!(form.changing.iter().all(|&d| d < sizes.len()), "a state whose rank changes is not supported");
        let mut initial = vec![tensor];
        if let Some(&axis) = form.changing.first() {
            let flat = flat(b, tensor, axis)?;
            initial = vec![resized(b, flat, None), resized(b, flat, Some(0.into()))];
            initial.extend(form.changing.iter().map(|&d| index::value(b, &sizes[d])));
        }
        Ok(Self { form: form.clone(), is_sequence, sizes, initial })
    }

    fn read(&self, b: &mut Builder, carried: &[Value]) -> Result<Current> {
        let mut sizes = self.sizes.clone();
        let Some((&first, rest)) = carried.split_first() else {
            return Ok(Current { item: Item::Sequence(Vec::new()), tensor: None, sizes, storage: None });
        };
        self.form.changing.iter().zip(rest.iter().skip(1)).for_each(|(&d, &size)| sizes[d] = size.into());
        let (tensor, storage) = match self.form.changing.first() {
            None => (reshape(b, first, &sizes)?, None),
            Some(&axis) => {
                let mut stored = sizes.clone();
                stored[..=axis].rotate_right(1);
                let used = sizes::product(b, &stored);
                let start = used.clone() - shape::size(b, rest[0], 0);
                let storage = Update::place(b, first, rest[0], &[start]);
                let elements = rows(b, storage, &0.into(), &used)?;
                let stored = reshape(b, elements, &stored)?;
                (move_axis(b, stored, 0, axis)?, Some(storage))
            }
        };
        let item = if self.is_sequence { Item::Stack(tensor) } else { Item::Tensor(tensor) };
        Ok(Current { item, tensor: Some(tensor), sizes, storage })
    }

    /// What a step gives for the state, as a tensor. There is none while a sequence has always been empty.
    fn tensor_of(&self, b: &mut Builder, next: &Item, current: &Current) -> Result<Option<Value>> {
        if !self.is_sequence {
            return next.tensor().map(Some);
        }
        match (next.stack(b)?, current.tensor) {
            (None, Some(stack)) => rows(b, stack, &0.into(), &0.into()).map(Some),
            (next, _) => Ok(next),
        }
    }

    fn form_after(&self, b: &mut Builder, current: &Current, next: Option<Value>) -> Result<Form> {
        let Some(next) = next else { return Ok(self.form.clone()) };
        let to = b.ty(next);
        let Some(from) = current.tensor.map(|tensor| b.ty(tensor)) else {
            let changing = (0..to.rank()).filter(|&d| d == 0 || to.shape()[d].get().is_none()).collect();
            return Ok(Form { filled: Some(to), changing });
        };
        if (from.element(), from.rank()) != (to.element(), to.rank()) {
            bail!("a state that changes between steps, from {from} to {to}, is not supported");
        }
        let changes = |&d: &usize| self.form.changing.contains(&d) || shape::size(b, next, d) != current.sizes[d];
        Ok(Form { changing: (0..to.rank()).filter(changes).collect(), ..self.form })
    }

    /// What the loop carries on, for the next value of the state.
    fn write(&self, b: &mut Builder, current: &Current, next: Value) -> Result<Vec<Value>> {
        let Some(storage) = current.storage else { return Ok(vec![reshape(b, next, &current.sizes)?]) };
        let (axis, sizes) = (self.form.changing[0], shape::sizes(b, next));
        let new = match appended(b, current, next, axis)? {
            Some(parts) => concatenate(b, &parts, axis)?,
            None => next,
        };
        let (new, needed, room) = (flat(b, new, axis)?, sizes::product(b, &sizes), shape::size(b, storage, 0));
        let fits = index::compare(b, Predicate::Le, &needed, &room);
        let room = sizes::select(b, fits, &room, &(needed * 2));
        let mut carried = vec![resized(b, storage, Some(room)), resized(b, new, None)];
        carried.extend(self.form.changing.iter().map(|&d| index::value(b, &sizes[d])));
        Ok(carried)
    }
}

/// The elements of a tensor, with one axis outermost.
fn flat(b: &mut Builder, tensor: Value, axis: usize) -> Result<Value> {
    let moved = move_axis(b, tensor, axis, 0)?;
    flatten(b, moved)
}

/// What follows the current value in the next one, if that is a concatenation which starts with it.
fn appended(b: &mut Builder, current: &Current, next: Value, axis: usize) -> Result<Option<Vec<Value>>> {
    let joined = b.producer::<Concatenate>(next).filter(|joined| joined.dimension(b) == axis);
    let (Some(parts), Some(tensor)) = (joined.map(|joined| joined.inputs(b)), current.tensor) else { return Ok(None) };
    // No reshape moves an element of the storage, if that is in row-major order.
    let source =
        |value: Value| std::iter::successors(Some(value), |&it| Some(b.producer::<Reshape>(it)?.input(b))).last();
    if source(parts[0]) != source(tensor) || !(axis == 0 || has_sizes(b, parts[0], &current.sizes)) {
        return Ok(None);
    }
    // The concatenation may now go unused, and its checks with it.
    let sizes = shape::sizes(b, next);
    for (&part, d) in parts.iter().flat_map(|part| (0..sizes.len()).filter(|&d| d != axis).map(move |d| (part, d))) {
        let size = shape::size(b, part, d);
        sizes::require(b, &size, Predicate::Eq, &sizes[d], "the tensors that are joined differ in shape")?;
    }
    Ok(Some(parts[1..].to_vec()))
}

/// A flat tensor with so many elements, in the form by which a loop's state may change its size.
fn resized(b: &mut Builder, flat: Value, length: Option<Affine>) -> Value {
    let length = length.unwrap_or_else(|| shape::size(b, flat, 0));
    let length = index::value(b, &length);
    Resize::build(b, flat, length)
}

/// Whether a step gives a state other sizes than it had. Sizes that are merely not known to be equal, as after a broadcast, do
/// not count unless the step has joined or padded the state: a scan is the better loop.
pub(super) fn changes_shape(b: &mut Builder, previous: Value, next: Value) -> bool {
    let (before, after) = (shape::sizes(b, previous), shape::sizes(b, next));
    let differs = |(before, after): (&Affine, &Affine)| {
        let builds_on_it = before.as_value().is_some_and(|size| after.coefficient(size) != 0);
        before != after && (builds_on_it || (after.clone() - before).as_constant().is_some())
    };
    before.iter().zip(&after).any(differs) || (before != after && is_assembled(b, next))
}

/// Whether a value of the block that is being built comes from a concatenation or a padding there, by ops that pass sizes on.
fn is_assembled(b: &Builder, value: Value) -> bool {
    let assembles = |op: Op| b.is::<Concatenate>(op) || b.is::<Pad>(op) || b.is::<Resize>(op);
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let Some(op) = b.definer(value).filter(|&op| b.parent(op) == b.block() && seen.insert(op)) else { continue };
        if b.with_nested(op).any(assembles) {
            return true;
        }
        if b.has(op, Traits::ELEMENTWISE) || b.has(op, Traits::SIZED) || b.is::<Transpose>(op) || b.is::<Update>(op) {
            pending.extend(b.operands(op).iter().filter(|&&operand| b.ty(operand).is_tensor()));
        }
    }
    false
}
