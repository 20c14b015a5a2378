//! Turns requirements on sizes and indices into assertions, leaving out those that are certain to hold.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::{Affine, Block, Body, Builder, Location, Op, Result, Traits, Type, Value};
use terrace_dialects::graph::{Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::ranges::Ranges;
use terrace_dialects::scan::Assert;
use terrace_dialects::structured::Generate;

use crate::support::all_of;

pub(super) const SHAPES_DIFFER: &str = "the operands' shapes differ";
pub(super) const INDEX_OUT_OF_RANGE: &str = "index out of range";
const WINDOW_OUT_OF_RANGE: &str = "index out of range: the window does not fit in its dimension";
pub(super) const TOO_MANY_ELEMENTS: &str = "the shape has too many elements";

/// A comparison: the left side, `eq`, `lt` or `le`, and the right side.
pub(super) type Condition = (Affine, Predicate, Affine);

/// An expression in a form that can be hashed.
type Key = (i64, SmallVec<[(Value, i64); 2]>);

fn key(expression: &Affine) -> Key {
    let mut terms = SmallVec::from_slice(expression.terms());
    terms.sort_unstable();
    (expression.constant(), terms)
}

/// Something that has been asserted.
#[derive(PartialEq, Eq, Hash)]
enum Fact {
    Holds(Key, Predicate, Key),
    /// A shape with these dynamic sizes, and room for this many of their product, is within limits.
    Fits(Vec<Key>, i64),
}

/// Asserts what an op requires, just before it. See [`Preconditions`](super::Preconditions).
pub struct Checker<'a> {
    body: &'a mut Body,
    anchor: Op,
    location: Location,
    ranges: Ranges,
    /// The block of the latest assertion of each fact. Ops are visited in order, so it holds in the rest of that block.
    facts: FxHashMap<Fact, Block>,
}

impl<'a> Checker<'a> {
    /// Calls `check` for each of `ops`, which are in order, then erases what it made in vain.
    pub(super) fn run(body: &'a mut Body, ops: &[Op], check: impl Fn(&mut Self, Op) -> Result<()>) -> Result<()> {
        let Some(&newest) = ops.iter().max() else { return Ok(()) };
        let (location, ranges, facts) = Default::default();
        let mut checker = Self { body, anchor: newest, location, ranges, facts };
        for &op in ops {
            (checker.anchor, checker.location) = (op, checker.body.location(op).clone());
            check(&mut checker, op)?;
        }
        let made: Vec<_> = checker.body.walk().into_iter().filter(|&op| op > newest).collect();
        checker.body.erase_dead(&made);
        Ok(())
    }

    /// The function.
    pub fn body(&self) -> &Body {
        self.body
    }

    /// A builder at the place of the checks.
    pub fn builder(&mut self) -> Builder<'_> {
        Builder::before(self.body, self.anchor)
    }

    /// Makes further checks come before another op. They keep their location.
    pub(super) fn move_before(&mut self, op: Op) {
        self.anchor = op;
    }

    /// The size of a dimension of an operand or a result.
    pub fn size(&mut self, value: Value, dimension: usize) -> Affine {
        self.ranges.size(self.body, value, dimension)
    }

    /// The sizes of all the dimensions of an operand or a result.
    pub fn sizes(&mut self, value: Value) -> Vec<Affine> {
        (0..self.body.ty(value).rank()).map(|dimension| self.size(value, dimension)).collect()
    }

    pub(super) fn normalize(&mut self, expression: &Affine) -> Affine {
        self.ranges.normalize(self.body, expression)
    }

    /// Requires two lists of sizes to be equal.
    pub fn require_equal(&mut self, lhs: &[Affine], rhs: &[Affine], message: &str) -> Result<()> {
        self.require(lhs.iter().zip(rhs).map(|(lhs, rhs)| (lhs.clone(), Predicate::Eq, rhs.clone())), message)
    }

    /// Requires values whose types have the same shape to have the same shape at run time.
    pub fn require_same_shape(&mut self, values: &[Value]) -> Result<()> {
        let dynamic: Vec<_> = values.iter().copied().filter(|&value| !self.body.ty(value).is_static()).collect();
        let shapes: Vec<_> = dynamic.into_iter().map(|value| self.sizes(value)).collect();
        shapes.iter().try_for_each(|shape| self.require_equal(&shapes[0], shape, SHAPES_DIFFER))
    }

    /// Requires an index to name an element of a tensor or buffer.
    pub fn require_inside(&mut self, whole: Value, index: &[Affine]) -> Result<()> {
        let sizes = self.sizes(whole);
        self.require(index.iter().zip(sizes).flat_map(|(i, size)| inside(i, size)), INDEX_OUT_OF_RANGE)
    }

    /// Requires `count` positions, `stride` apart from `offset` on, to lie in a dimension of `size`.
    pub fn require_window(&mut self, offset: &Affine, count: &Affine, stride: i64, size: &Affine) -> Result<()> {
        if *count == 1 {
            return self.require(inside(offset, size.clone()), WINDOW_OUT_OF_RANGE);
        }
        let mut conditions = vec![(0.into(), Predicate::Le, offset.clone()), (0.into(), Predicate::Le, count.clone())];
        if stride > 1 && count.as_constant().is_none() {
            // This keeps the extent from overflowing.
            let most = index::ceil_div(&mut self.builder(), size, stride);
            conditions.push((count.clone(), Predicate::Le, most));
        }
        conditions.push((offset.clone(), Predicate::Le, size.clone() - self.extent(count, stride)));
        self.require(conditions, WINDOW_OUT_OF_RANGE)
    }

    /// How many elements `count` positions span when they are `stride` apart.
    pub(super) fn extent(&mut self, count: &Affine, stride: i64) -> Affine {
        match count.as_constant() {
            _ if stride == 1 => count.clone(),
            Some(count) => count.saturating_sub(1).saturating_mul(stride).saturating_add(1).max(0).into(),
            None => index::max(&mut self.builder(), &((count.clone() - 1) * stride + 1), &0.into()),
        }
    }

    /// Requires the sizes of a new tensor or buffer not to be negative, nor to multiply to too many elements.
    pub fn require_valid_shape(&mut self, value: Value) -> Result<()> {
        let ty = self.body.ty(value);
        if ty.is_static() {
            return Ok(());
        }
        let room = ty.shape().iter().filter_map(|size| size.get()).fold(Type::MAX_ELEMENTS, |room, n| room / n.max(1));
        let dynamic = (0..ty.rank()).filter(|&dimension| ty.shape()[dimension].is_dynamic());
        let sizes: Vec<_> = dynamic.map(|dimension| self.size(value, dimension)).collect();
        let mut keys: Vec<_> = sizes.iter().map(key).collect();
        keys.sort_unstable();
        if !self.learn(Fact::Fits(keys, room)) {
            return Ok(());
        }

        let not_negative = sizes.iter().map(|size| (0.into(), Predicate::Le, size.clone()));
        self.require(not_negative, "the shape has a negative size")?;
        // Dividing the limit, unlike multiplying the sizes, cannot overflow.
        let (mut room, mut conditions) = (Affine::from(room), Vec::new());
        for size in sizes {
            let b = &mut self.builder();
            let divisor = index::max(b, &size, &1.into());
            let rest = index::apply(b, Function::Div, &room, &divisor).into();
            conditions.push((size, Predicate::Le, std::mem::replace(&mut room, rest)));
        }
        self.require(conditions, TOO_MANY_ELEMENTS)
    }

    /// Requires the result of a reshape to have a valid shape, and as many elements as its source.
    pub(super) fn require_same_count(&mut self, source: Value, result: Value) -> Result<()> {
        if self.body.ty(source).is_static() && self.body.ty(result).is_static() {
            return Ok(());
        }
        let shapes = [self.sizes(source), self.sizes(result)];
        let [from, to] = shapes.each_ref().map(|sizes| {
            let mut factors: Vec<_> = sizes.iter().filter(|&size| *size != 1).map(key).collect();
            factors.sort_unstable();
            factors
        });
        if from == to {
            return Ok(());
        }
        self.require_valid_shape(result)?;
        let [from, to] = shapes.map(|sizes| index::product(&mut self.builder(), &sizes));
        self.require_equal(&[from], &[to], "cannot reshape: the numbers of elements differ")
    }

    /// Requires comparisons, each of them `eq`, `lt` or `le`, to hold. Their sides are computed with wrapping.
    pub fn require(&mut self, conditions: impl IntoIterator<Item = Condition>, message: &str) -> Result<()> {
        let mut doubtful = self.doubtful(conditions);
        doubtful.retain(|(lhs, predicate, rhs)| self.learn(Fact::Holds(key(lhs), *predicate, key(rhs))));
        self.conjunction(&doubtful).map_or(Ok(()), |holds| self.assert(holds, message))
    }

    /// The conditions that are not certain to hold, normalized.
    pub(super) fn doubtful(&mut self, conditions: impl IntoIterator<Item = Condition>) -> Vec<Condition> {
        let keep_doubtful = |(lhs, predicate, rhs): Condition| {
            let (mut lhs, mut rhs) = (self.normalize(&lhs), self.normalize(&rhs));
            let is_certain = match predicate {
                Predicate::Lt => self.ranges.proves(self.body, &lhs, &rhs, 1),
                Predicate::Le => self.ranges.proves(self.body, &lhs, &rhs, 0),
                _ => predicate == Predicate::Eq && lhs == rhs,
            };
            if predicate == Predicate::Eq && key(&lhs) > key(&rhs) {
                std::mem::swap(&mut lhs, &mut rhs);
            }
            (!is_certain).then_some((lhs, predicate, rhs))
        };
        conditions.into_iter().filter_map(keep_doubtful).collect()
    }

    /// The `i1` that tells whether all the conditions hold, if there are any.
    pub(super) fn conjunction(&mut self, conditions: &[Condition]) -> Option<Value> {
        let b = &mut self.builder();
        conditions.iter().fold(None, |all, (lhs, predicate, rhs)| {
            let holds = index::compare(b, *predicate, lhs, rhs);
            all_of(b, [all, Some(holds)])
        })
    }

    pub(super) fn assert(&mut self, condition: Value, message: &str) -> Result<()> {
        let body = &*self.body;
        let forbids_effects = |&op: &Op| body.has(op, Traits::PURE) || body.is::<Generate>(op);
        if let Some(around) = body.ancestors(self.anchor).skip(1).find(forbids_effects) {
            let error = body.error(self.anchor, "cannot prove that this is in range, and cannot check it here");
            return Err(error.with_label(body.location(around), "the regions of this op may have no effects"));
        }
        let location = self.location.clone();
        Assert::build(&mut self.builder().located(location), condition, message);
        Ok(())
    }

    /// Records a fact that is about to be asserted. Returns whether it is news here.
    fn learn(&mut self, fact: Fact) -> bool {
        let is_known = self.facts.get(&fact).is_some_and(|&block| self.body.ancestor_in(self.anchor, block).is_some());
        if !is_known {
            self.facts.insert(fact, self.body.parent(self.anchor).expect("the op is in a block"));
        }
        !is_known
    }
}

/// The conditions for `position` to lie in a dimension of `size`.
pub(super) fn inside(position: &Affine, size: Affine) -> [Condition; 2] {
    [(0.into(), Predicate::Le, position.clone()), (position.clone(), Predicate::Lt, size)]
}
