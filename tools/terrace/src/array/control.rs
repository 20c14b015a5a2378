//! Loops and branches, whose regions are closures. Each closure runs once, to be traced, and may use any outer array.

use terrace_core::{Affine, Block, Builder, Location, Result, Size, Type, Value, bail, ensure};
use terrace_dialects::build::positions::read_one;
use terrace_dialects::build::{cast, make_all, single};
use terrace_dialects::graph::Predicate;
use terrace_dialects::scan::{Access, Accesses, Assert, If, Next, Scan, Switch, While};
use terrace_dialects::{effect, index, shape};

use super::operand::scalar;
use super::structure::{leaves, operands, refill};
use super::trace::{Order, Trace, current, here, traced};
use super::{Array, Arrays, Operand};
use crate::Error;

/// Runs `step` on each row of the `sequences`, which have one length. It takes the state and the rows, and gives the next state
/// and whatever is to be stacked. The result is the last state and the stacks.
///
/// ```
/// use terrace::array::{Array, scan};
/// use terrace::{Element, Tensor};
///
/// let numbers = Array::from(Tensor::new(&[3], &[1, 2, 3])?);
/// let (_, totals) = scan(Array::zeros(Element::I32, ()), numbers, |total, x| (&total + &x, total + x));
/// assert_eq!(totals.value()?.to_vec::<i32>()?, [1, 3, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[track_caller]
pub fn scan<S: Arrays, X: Arrays, Y: Arrays>(initial: S, sequences: X, step: impl FnOnce(S, X) -> (S, Y)) -> (S, Y) {
    recurrence(&here(), None, false, initial, sequences, step)
}

/// As [`scan`], from the last row to the first. What a step gives is stacked where its rows came from.
#[track_caller]
pub fn scan_backward<S: Arrays, X: Arrays, Y: Arrays>(
    initial: S,
    sequences: X,
    step: impl FnOnce(S, X) -> (S, Y),
) -> (S, Y) {
    recurrence(&here(), None, true, initial, sequences, step)
}

/// As [`scan`], for a number of steps. `step` takes the state and the step's number, an `index` from 0.
#[track_caller]
pub fn repeat<S: Arrays, Y: Arrays>(
    steps: impl Into<Operand>,
    initial: S,
    step: impl FnOnce(S, Array) -> (S, Y),
) -> (S, Y) {
    let site = here();
    recurrence(&site, Some(steps.into()), false, initial, (), |state, ()| {
        let number = current(|trace| {
            let counter = trace.body.arguments(trace.block())[0];
            let wrapped = single(&mut trace.builder(&site), counter);
            trace.array(wrapped)
        });
        step(state, number)
    })
}

/// Runs `step` for as long as `test` gives true, and gives the last state.
#[track_caller]
pub fn while_loop<S: Arrays>(initial: S, test: impl FnOnce(&S) -> Array, step: impl FnOnce(S) -> S) -> S {
    let site = here();
    traced(|| {
        let (_, test) = Region::trace(&site, Order::Unthreaded, &[], &initial, 0, |state| test(&state));
        let (_, step) = Region::trace(&site, Order::Passed, &[], &initial, 0, step);
        let results =
            combine(&site, &operands(&initial), [test, step], leaves(&initial).len(), |b, initial, regions, token| {
                let [test, step] = regions else { unreachable!("there are two") };
                let end = &mut test.end(b);
                let goes_on = scalar(end, test.yielded[0])?;
                test.finish(b, vec![goes_on]);
                token.into_iter().for_each(|_| _ = b.push_argument(test.block, effect::token_type()));
                let next = step.next_state(b, initial, token)?;
                step.finish(b, next);
                make_all(b, While::state(&[initial, token.as_slice()].concat(), test.block, step.block))
            });
        refill(&initial, &mut results.into_iter())
    })
}

/// Runs one of two closures, by one boolean. Both give the same types.
#[track_caller]
pub fn if_else<R: Arrays>(condition: impl Into<Operand>, then: impl FnOnce() -> R, otherwise: impl FnOnce() -> R) -> R {
    let (site, condition) = (here(), condition.into());
    traced(|| {
        let (model, then) = Region::trace(&site, Order::Inherited, &[], &(), 0, |()| then());
        let (_, otherwise) = Region::trace(&site, Order::Inherited, &[], &(), 0, |()| otherwise());
        let results =
            combine(&site, &[condition], [then, otherwise], leaves(&model).len(), |b, operands, regions, token| {
                let (condition, types) = (scalar(b, operands[0])?, join(b, regions, token)?);
                make_all(b, If::state(condition, regions[0].block, regions[1].block).with_results(types))
            });
        refill(&model, &mut results.into_iter())
    })
}

/// Runs `case` for the number that `position` holds, from 0 to `last`. Any other position runs the last.
#[track_caller]
pub fn switch<R: Arrays>(position: impl Into<Operand>, last: usize, mut case: impl FnMut(usize) -> R) -> R {
    let (site, chooser) = (here(), position.into());
    traced(|| {
        let cases = (0..=last).map(|number| Region::trace(&site, Order::Inherited, &[], &(), 0, |()| case(number)));
        let (mut models, regions): (Vec<_>, Vec<_>) = cases.unzip();
        let model = models.swap_remove(0);
        let results = combine(&site, &[chooser], regions, leaves(&model).len(), |b, operands, regions, token| {
            let (chooser, types) = (read_one(b, operands[0])?, join(b, regions, token)?);
            let (chooser, blocks) = (index::value(b, &chooser), Vec::from_iter(regions.iter().map(|case| case.block)));
            make_all(b, Switch::state(chooser, &blocks).with_results(types))
        });
        refill(&model, &mut results.into_iter())
    })
}

fn recurrence<S: Arrays, X: Arrays, Y: Arrays>(
    site: &Location,
    steps: Option<Operand>,
    backward: bool,
    initial: S,
    sequences: X,
    step: impl FnOnce(S, X) -> (S, Y),
) -> (S, Y) {
    let (rows, states, given) = (leaves(&sequences).len(), leaves(&initial).len(), (sequences, initial));
    let operands = [operands(&given), Vec::from_iter(steps)].concat();
    traced(|| {
        let ((_, model), region) =
            Region::trace(site, Order::Passed, &[Type::index()], &given, rows, |(rows, state)| step(state, rows));
        let results =
            combine(site, &operands, [region], states + leaves(&model).len(), |b, operands, regions, token| {
                let (sequences, initial, region) = (&operands[..rows], &operands[rows..rows + states], &regions[0]);
                let steps = step_count(b, sequences, operands.get(rows + states).copied())?;
                let (state, emitted) =
                    region.yielded.split_at(region.yielded.len().saturating_sub(leaves(&model).len()));
                let next = Region { yielded: state.to_vec(), ..*region }.next_state(b, initial, token)?;
                let row_sizes = region.outer_sizes(b, emitted)?;
                let terminator = b.terminator(region.block);
                b.mutate(terminator, Next::state(&next, emitted, None));

                let accesses = |count, backward| Accesses(vec![Access::new(backward, Vec::new()); count]);
                let (reads, carries, writes) =
                    (accesses(rows, backward), accesses(next.len(), false), accesses(emitted.len(), backward));
                let initial = [initial, token.as_slice()].concat();
                let mut results = make_all(
                    b,
                    Scan::state(sequences, &initial, &row_sizes, &[steps], reads, carries, writes, region.block),
                )?;
                results[states..].rotate_left(usize::from(token.is_some()));
                Ok(results)
            });
        let results = &mut results.into_iter();
        (refill(&given.1, results), refill(&model, results))
    })
}

/// The number that is given, or else the length that all the sequences must have.
fn step_count(b: &mut Builder, sequences: &[Value], given: Option<Value>) -> Result<Affine> {
    let mut lengths = sequences.iter().map(|&sequence| shape::size(b, sequence, 0)).collect::<Vec<_>>();
    lengths.sort_by_key(|length| length.as_constant().is_none());
    let Some((steps, others)) = lengths.split_first() else {
        return given.map_or_else(
            || bail!("a scan needs a sequence: use `repeat` for a number of steps"),
            |it| read_one(b, it),
        );
    };
    for length in others.iter().filter(|&length| length != steps) {
        ensure!(length.as_constant().is_none(), "the sequences differ in length");
        let agree = index::compare(b, Predicate::Eq, length, steps);
        Assert::build(b, agree, "the sequences differ in length");
    }
    Ok(steps.clone())
}

/// Ends each branch with what it gives, under types that all can have, and returns those.
fn join(b: &mut Builder, branches: &[Region], token: Option<Value>) -> Result<Vec<Type>> {
    let mut types = b.types(&branches[0].yielded);
    for branch in branches {
        ensure!(
            branch.yielded.len() == types.len(),
            "the branches give {} and {} arrays",
            types.len(),
            branch.yielded.len()
        );
        for (common, ty) in types.iter_mut().zip(b.types(&branch.yielded)) {
            ensure!(
                common.element() == ty.element() && common.shape_may_equal(ty),
                "one branch gives {common}, and another {ty}"
            );
            *common = ty
                .with_shape(common.shape().iter().zip(ty.shape()).map(|(first, second)| first.zip(*second, i64::max)));
        }
    }
    for branch in branches {
        let end = &mut branch.end(b);
        let results = branch.yielded.iter().zip(&types).map(|(&value, ty)| cast(end, value, ty.shape()));
        let results = results.chain(token.map(|outer| Ok(branch.token.unwrap_or(outer)))).collect::<Result<_>>()?;
        branch.finish(b, results);
    }
    Ok(types.into_iter().chain(token.map(|_| effect::token_type())).collect())
}

/// Records the op that holds some regions. If one has an effect, `build` is given a token, and its last result is the next.
pub(super) fn combine(
    site: &Location,
    operands: &[Operand],
    regions: impl IntoIterator<Item = Result<Region, Error>>,
    count: usize,
    build: impl FnOnce(&mut Builder, &[Value], &[Region], Option<Value>) -> Result<Vec<Value>>,
) -> Vec<Array> {
    current(|trace| {
        let outcome = regions.into_iter().collect::<Result<Vec<_>, _>>().and_then(|regions| {
            let has_effect = regions.iter().any(|region| region.token.is_some());
            let token = if has_effect { Some(trace.outer_token(site)) } else { None };
            let mut results = trace.build(site, operands, |b, operands| build(b, operands, &regions, token))?;
            token.into_iter().for_each(|_| trace.set_token(results.pop()));
            Ok(results)
        });
        trace.arrays(outcome, count)
    })
}

impl Trace {
    /// The token that the effects in some regions follow. Where effects are not threaded, they start anew.
    fn outer_token(&mut self, site: &Location) -> Value {
        self.token(site).unwrap_or_else(|| effect::Start::build(&mut self.builder(site)))
    }
}

/// A block that a closure has filled. It still ends in an empty `scan.yield`.
pub(super) struct Region {
    pub(super) block: Block,
    pub(super) yielded: Vec<Value>,
    /// What its last effect gives.
    pub(super) token: Option<Value>,
}

impl Region {
    /// Traces a closure into a block that takes `leading`, and then an argument like each array of `outer`. The first `rows` of
    /// those stand for one row of theirs.
    pub(super) fn trace<A: Arrays, R: Arrays>(
        site: &Location,
        order: Order,
        leading: &[Type],
        outer: &A,
        rows: usize,
        fill: impl FnOnce(A) -> R,
    ) -> (R, Result<Self, Error>) {
        let operands = operands(outer);
        let (arguments, opened) = current(|trace| {
            let shapes = trace.build(site, &operands, |b, values| {
                let shape = |(position, &value): (usize, &Value)| {
                    ensure!(
                        position >= rows || b.ty(value).rank() > 0,
                        "a sequence needs rows, which {} lacks",
                        b.ty(value)
                    );
                    Ok((b.ty(value).element(), shape::sizes(b, value).split_off(usize::from(position < rows))))
                };
                values.iter().enumerate().map(shape).collect::<Result<Vec<_>>>()
            });
            let block = trace.open(order, leading, site);
            let declare = |(element, sizes): (_, Vec<Affine>)| {
                let argument = trace.body.push_argument(block, Type::tensor(sizes.iter().map(Affine::dim), element));
                sizes
                    .into_iter()
                    .enumerate()
                    .for_each(|(d, size)| trace.body.remember_size(argument, d, Size::Is(size), &[]));
                argument
            };
            let arguments = shapes.map(|shapes| shapes.into_iter().map(declare).collect::<Vec<_>>());
            (trace.arrays(arguments.clone(), operands.len()), arguments)
        });
        let results = fill(refill(outer, &mut arguments.into_iter()));
        let region = current(|trace| {
            let yielded = leaves(&results).iter().map(|array| trace.value(array, site)).collect::<Result<Vec<_>, _>>();
            let scope = trace.close();
            opened.and(yielded).map(|yielded| Self { block: scope.block, yielded, token: scope.token })
        });
        (results, region)
    }

    pub(super) fn end<'b>(&self, b: &'b mut Builder) -> Builder<'b> {
        let terminator = b.terminator(self.block);
        b.moved_before(terminator)
    }

    fn finish(&self, b: &mut Builder, results: Vec<Value>) {
        let terminator = b.terminator(self.block);
        b.set_operands(terminator, 0, &results);
    }

    /// What a step gives, under the types that the state has, and then its token if the loop carries one.
    fn next_state(&self, b: &mut Builder, initial: &[Value], token: Option<Value>) -> Result<Vec<Value>> {
        let (given, needed) = (self.yielded.len(), initial.len());
        ensure!(given == needed, "the state starts as {needed} arrays, and continues as {given}");
        let end = &mut self.end(b);
        let conform = |(&next, &first): (&Value, &Value)| {
            let (start, later) = (end.ty(first), end.ty(next));
            let fits = start.element() == later.element() && start.shape_may_equal(later);
            ensure!(fits, "the state changes type between steps: it starts as {start}, and continues as {later}");
            cast(end, next, start.shape())
        };
        self.yielded.iter().zip(initial).map(conform).chain(token.and(self.token).map(Ok)).collect()
    }

    /// The dynamic sizes of some values in the block, computed before it.
    fn outer_sizes(&self, b: &mut Builder, values: &[Value]) -> Result<Vec<Value>> {
        let sizes: Vec<_> = values.iter().flat_map(|&value| shape::sizes(&mut self.end(b), value)).collect();
        let outside = |size: Affine| {
            size.terms().iter().try_for_each(|&(term, _)| self.hoist(b, term))?;
            Ok(index::value(b, &size))
        };
        sizes.into_iter().filter(|size| size.as_constant().is_none()).map(outside).collect()
    }

    fn hoist(&self, b: &mut Builder, value: Value) -> Result<()> {
        if b.scope(value) != Some(self.block) {
            return Ok(());
        }
        let Some(op) = b.definer(value).filter(|&op| b.blocks(op).is_empty() && b.is_speculatable(op)) else {
            bail!("what a scan stacks must have the same shape at every step")
        };
        b.operands(op).to_vec().into_iter().try_for_each(|operand| self.hoist(b, operand))?;
        b.insert(op);
        Ok(())
    }
}
