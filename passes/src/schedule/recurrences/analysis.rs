//! Finds the loops whose states are linear in themselves, and the order in which to solve for them.

use rustc_hash::FxHashMap;
use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Element, Op, Type, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::index;
use terrace_dialects::scan::For;

use crate::cleanup::effects::Storage;
use crate::cost;
use crate::support::Access;

/// A set of a loop's states, by their positions.
pub(crate) type States = u32;

/// The most states in a loop. An estimate: more keep a processor busy in a plain loop too.
const MAX_STATES: usize = 8;

/// The instructions that solving takes for a total, for one state, and for two that depend on each other. Estimates, from
/// counting what `prefix` writes.
const SOLVING: [i64; 3] = [8, 24, 60];

/// A plain step takes at least as long as this many instructions, since it waits for the step before. An estimate: the
/// latency of a multiply-add on two units.
const WAITING: i64 = 8;

pub(crate) struct Recurrence {
    pub(crate) repeat: For,
    pub(super) lanes: usize,
    /// The groups of states that depend on each other. None depends on a later one.
    pub(crate) groups: Vec<Group>,
    /// For each value that changes from step to step, the states that it is computed from.
    dependences: FxHashMap<Value, States>,
}

pub(crate) struct Group {
    pub(crate) positions: Vec<usize>,
    /// Whether it is one state that only adds up terms, and that nothing else in the loop reads.
    pub(super) is_total: bool,
}

impl Group {
    pub(super) fn states(&self) -> States {
        self.positions.iter().map(|position| 1 << position).sum()
    }
}

impl Recurrence {
    /// Any loop of scalar arithmetic whose steps meet only in its states. It has no groups yet.
    pub(crate) fn traced(body: &Body, repeat: For) -> Option<Self> {
        let (position, states) = body.arguments(repeat.region(body)).split_first()?;
        let is_number = |state: &Value| body.ty(*state).is_scalar() && body.ty(*state) != Type::index();
        if !(1..=MAX_STATES).contains(&states.len()) || !states.iter().all(is_number) || repeat.step(body) != 1 {
            return None;
        }
        let mut dependences: FxHashMap<_, _> = states.iter().zip(0..).map(|(&state, bit)| (state, 1 << bit)).collect();
        dependences.insert(*position, 0);
        let mut recurrence = Self { repeat, lanes: 0, groups: Vec::new(), dependences };
        for op in recurrence.ops(body) {
            recurrence.follow(body, op)?;
        }
        are_independent(body, &recurrence.accesses(body), *position).then_some(recurrence)
    }

    /// The same with its groups, if its states are floats that may be solved for.
    pub(crate) fn linear(mut self, body: &Body) -> Option<Self> {
        let is_float = |state: &Value| [Element::F32, Element::F64].contains(&body.ty(*state).element());
        if !self.states(body).iter().all(is_float) || self.has_decisions(body) || self.compensates(body) {
            return None;
        }
        self.groups = self.find_groups(body)?;
        Some(self)
    }

    /// A linear recurrence that repays vectors.
    pub(super) fn in_vectors(body: &Body, repeat: For, target: &Target) -> Option<Self> {
        let mut recurrence = Self::traced(body, repeat).filter(|_| target.has_fma)?.linear(body)?;
        let ops = recurrence.ops(body);
        let values = ops.iter().flat_map(|&op| body.operands(op).iter().chain(body.results(op)));
        let types = values.chain(recurrence.states(body)).map(|&value| body.ty(value));
        let elements = types.filter(|&ty| ty.is_scalar() && ty != Type::index());
        let widest = elements.map(|ty| graph::accumulator_for(ty.element()).bytes()).max()?;
        recurrence.lanes = target.vector_bytes as usize / widest;
        recurrence.pays(body, &recurrence.accesses(body)).then_some(recurrence)
    }

    pub(crate) fn states<'a>(&self, body: &'a Body) -> &'a [Value] {
        &body.arguments(self.repeat.region(body))[1..]
    }

    pub(crate) fn accesses(&self, body: &Body) -> Vec<Access> {
        self.ops(body).into_iter().filter_map(|op| Access::of(body, op)).collect()
    }

    /// Whether a state's last bit decides something, so that the program would take another course.
    pub(crate) fn has_decisions(&self, body: &Body) -> bool {
        self.ops(body).into_iter().any(|op| {
            let Some(function) = graph::function(body, op) else { return false };
            let rounds = matches!(function, Function::Floor | Function::Ceil | Function::Trunc | Function::Round);
            self.depends_on(body.result(op), !0) && (rounds || !body.ty(body.result(op)).element().is_float())
        })
    }

    pub(crate) fn ops(&self, body: &Body) -> Vec<Op> {
        let mut ops = body.op_list(self.repeat.region(body));
        ops.pop();
        ops
    }

    pub(super) fn varies(&self, value: Value) -> bool {
        self.dependences.contains_key(&value)
    }

    pub(crate) fn depends_on(&self, value: Value, states: States) -> bool {
        self.dependences.get(&value).is_some_and(|own| own & states != 0)
    }

    /// Notes what an op's result depends on, if it can be done for a vector of steps.
    fn follow(&mut self, body: &Body, op: Op) -> Option<()> {
        let position = body.arguments(self.repeat.region(body))[0];
        let states =
            body.operands(op).iter().filter_map(|operand| self.dependences.get(operand)).fold(0, |all, own| all | own);
        let has_vector_form = match (Access::of(body, op), graph::function(body, op)) {
            (Some(access), _) => {
                let is_linear = |i: &Affine| {
                    index::expand(body, i).terms().iter().all(|term| term.0 == position || !self.varies(term.0))
                };
                let ty = body.ty(access.value(body));
                ty.is_scalar() && ty != Type::index() && access.index.iter().all(is_linear)
            }
            (_, Some(_)) => {
                let (result, takes_index) =
                    (body.ty(body.result(op)), body.types(body.operands(op)).contains(&Type::index()));
                result.is_scalar() && takes_index == (result == Type::index())
            }
            _ => false,
        };
        self.dependences.extend(body.results(op).iter().map(|&result| (result, states)));
        has_vector_form.then_some(())
    }

    fn find_groups(&self, body: &Body) -> Option<Vec<Group>> {
        let next = body.yielded(self.repeat.region(body));
        let mut reached: Vec<States> =
            next.iter().map(|next| self.dependences.get(next).copied().unwrap_or(0)).collect();
        for through in 0..next.len() {
            let further = reached[through];
            reached.iter_mut().filter(|own| **own >> through & 1 == 1).for_each(|own| *own |= further);
        }
        // A state reaches all that those do which it depends on, and itself as well.
        let mut order: Vec<_> = (0..next.len()).collect();
        let closure = |position: usize| reached[position] | 1 << position;
        order.sort_by_key(|&position| (closure(position).count_ones(), closure(position)));
        let group = |positions: &[usize]| {
            let mut group = Group { positions: positions.to_vec(), is_total: false };
            let mut known = FxHashMap::default();
            let forms =
                positions.iter().map(|&position| self.linearity(body, next[position], group.states(), &mut known));
            let form = forms.collect::<Option<Vec<_>>>()?.into_iter().reduce(Linearity::joined)?;
            let is_clock = form.scaling == Scaling::None && !form.has_varying_term;
            group.is_total =
                positions.len() == 1 && form.scaling == Scaling::None && self.is_unread(body, positions[0]);
            let is_solvable = positions.len() == 1 || (positions.len() == 2 && form.scaling != Scaling::Varying);
            (is_solvable && !is_clock).then_some(group)
        };
        order.chunk_by(|&one, &other| closure(one) == closure(other)).map(group).collect()
    }

    /// Whether no store and no other state is computed from a state.
    fn is_unread(&self, body: &Body, position: usize) -> bool {
        let others = body.yielded(self.repeat.region(body)).iter().enumerate().filter(|&(other, _)| other != position);
        let stored =
            self.ops(body).into_iter().filter(|&op| body.results(op).is_empty()).map(|op| body.operands(op)[0]);
        !others.map(|(_, &next)| next).chain(stored).any(|value| self.depends_on(value, 1 << position))
    }

    /// How a value is linear in some states, if it is.
    fn linearity(
        &self,
        body: &Body,
        value: Value,
        states: States,
        known: &mut FxHashMap<Value, Option<Linearity>>,
    ) -> Option<Linearity> {
        if !self.depends_on(value, states) {
            return Some(Linearity { scaling: Scaling::None, has_varying_term: self.varies(value) });
        }
        if let Some(&form) = known.get(&value) {
            return form;
        }
        let Some((function, x)) = graph::application(body, value) else { return Some(Linearity::default()) };
        let is_free = |operand: Value| !self.depends_on(operand, states);
        let by = |factor: Value| if self.varies(factor) { Scaling::Varying } else { Scaling::Fixed };
        let scaling = match function {
            Function::Add if is_free(x[0]) || is_free(x[1]) => Scaling::None,
            Function::Sub if is_free(x[1]) => Scaling::None,
            Function::Barrier => Scaling::None,
            Function::Add | Function::Sub | Function::Neg => Scaling::Fixed,
            Function::Fma if is_free(x[0]) && is_free(x[1]) => Scaling::None,
            Function::Mul | Function::Fma | Function::Div if is_free(x[1]) => by(x[1]),
            Function::Mul | Function::Fma | Function::Select if is_free(x[0]) => by(x[0]),
            _ => return None,
        };
        let own = Linearity { scaling, has_varying_term: false };
        let form = x.iter().try_fold(own, |form, &term| Some(form.joined(self.linearity(body, term, states, known)?)));
        known.insert(value, form);
        form
    }

    /// Whether a state cancels itself, as in Kahan's sum. Such a loop is after the rounding errors that it would lose.
    fn compensates(&self, body: &Body) -> bool {
        let states = self.states(body);
        // For each value, the states that it holds unscaled with each sign.
        let mut held: FxHashMap<Value, (States, States)> =
            states.iter().zip(0..).map(|(&state, bit)| (state, (1 << bit, 0))).collect();
        self.ops(body).into_iter().any(|op| {
            let of = |position: usize| held.get(&body.operands(op)[position]).copied().unwrap_or_default();
            let (added, subtracted) = match graph::function(body, op) {
                Some(Function::Add) => (of(0).0 | of(1).0, of(0).1 | of(1).1),
                Some(Function::Sub) => (of(0).0 | of(1).1, of(0).1 | of(1).0),
                Some(Function::Neg) => (of(0).1, of(0).0),
                Some(Function::Barrier | Function::Convert) => of(0),
                Some(Function::Fma) => of(2),
                _ => return false,
            };
            held.insert(body.result(op), (added, subtracted));
            added & subtracted != 0
        })
    }

    fn pays(&self, body: &Body, accesses: &[Access]) -> bool {
        let (lanes, code) = (self.lanes as i64, cost::code_size(body, self.repeat));
        let solving: i64 =
            self.groups.iter().map(|group| SOLVING[if group.is_total { 0 } else { group.positions.len() }]).sum();
        let position = body.arguments(self.repeat.region(body))[0];
        let scattered = accesses.iter().filter(|access| stride(body, access, position).is_none()).count() as i64;
        lanes >= 2 && 3 * (code + solving + 2 * lanes * scattered) <= 2 * lanes * code.max(WAITING)
    }
}

/// What multiplies the states, on their way to a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Scaling {
    #[default]
    None,
    Fixed,
    Varying,
}

#[derive(Clone, Copy, Default)]
struct Linearity {
    scaling: Scaling,
    /// Without one or a scale, a state is a clock, which a program expects to round as it has written.
    has_varying_term: bool,
}

impl Linearity {
    fn joined(self, other: Self) -> Self {
        Self {
            scaling: self.scaling.max(other.scaling),
            has_varying_term: self.has_varying_term || other.has_varying_term,
        }
    }
}

/// How many elements an access moves with each step, if that is -1, 0 or 1.
pub(crate) fn stride(body: &Body, access: &Access, position: Value) -> Option<i64> {
    let steps: Vec<_> = access.index.iter().map(|i| index::expand(body, i).coefficient(position)).collect();
    let is_dense = body.ty(access.buffer).strides().last().is_some_and(|&stride| stride == 1);
    match steps.split_last() {
        _ if steps.iter().all(|&step| step == 0) => Some(0),
        Some((&last @ (-1 | 1), others)) if is_dense && others.iter().all(|&step| step == 0) => Some(last),
        _ => None,
    }
}

/// Whether the steps can do all their loads before any store, and their stores in any order.
fn are_independent(body: &Body, accesses: &[Access], position: Value) -> bool {
    let expanded = |access: &Access| Vec::from_iter(access.index.iter().map(|i| index::expand(body, i)));
    accesses.iter().enumerate().filter(|(_, store)| store.writes).all(|(place, store)| {
        let (storage, index) = (Storage::of(body, store.buffer), expanded(store));
        let is_apart = |other: &Access| !Storage::may_overlap(Storage::of(body, other.buffer), storage);
        // In the same row, each step has its own elements.
        let is_in_own_row = |other: &Access| {
            other.buffer == store.buffer
                && index.iter().zip(expanded(other)).any(|(own, its)| *own == its && own.coefficient(position) != 0)
        };
        stride(body, store, position) != Some(0)
            && accesses
                .iter()
                .enumerate()
                .all(|(at, other)| is_apart(other) || (is_in_own_row(other) && (other.writes || at < place)))
    })
}
