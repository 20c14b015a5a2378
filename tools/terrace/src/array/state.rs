//! Reading and updating a state in a trace.

use terrace_core::Location;
use terrace_dialects::build::broadcast::expand_statically;
use terrace_dialects::build::cast;

use super::operand::number_as;
use super::trace::{Mode, Trace, current, here, traced};
use super::{Array, Operand};
use crate::State;

impl State {
    /// What it holds when the call or the lazy scope begins. An update in the same trace does not change that.
    #[track_caller]
    pub fn read(&self) -> Array {
        let site = here();
        traced(|| current(|trace| trace.read(self, &site)))
    }

    /// Adds a rule: the state becomes `value` once the call or the lazy scope has succeeded. If that fails, no state changes.
    ///
    /// All the rules see the states as they were before. They are then applied in the order in which they were given, so the
    /// last rule for a state wins. A rule cannot stand in a loop or a branch: return the value from that.
    #[track_caller]
    pub fn update(&self, value: impl Into<Operand>) {
        let (site, ty, value) = (here(), self.ty(), value.into());
        let conform = |b: &mut terrace_core::Builder, operands: &[terrace_core::Value]| {
            if b.ty(operands[0]).is_scalar() {
                let number = number_as(b, operands[0], ty.element())?;
                return expand_statically(
                    b,
                    number,
                    &terrace_dialects::index::constants(&ty.static_shape().unwrap_or_default()),
                );
            }
            let given = b.ty(operands[0]);
            self.check(if given.shape_may_equal(ty) { ty.with_element(given.element()) } else { given })?;
            cast(b, operands[0], ty.shape())
        };
        traced(|| {
            current(|trace| {
                if trace.block() != trace.entry() {
                    return drop(
                        trace.refuse(&site, "a state cannot be updated inside a loop, a branch or a gradient"),
                    );
                }
                let outcome = trace.build(&site, &[value], conform).map(|value| vec![value]);
                let value = trace.arrays(outcome, 1).remove(0);
                trace.read(self, &site);
                trace.updates.push((self.clone(), value));
            })
        });
    }
}

impl Trace {
    fn read(&mut self, state: &State, site: &Location) -> Array {
        if let Some((_, known)) = self.reads.iter().find(|read| read.0 == *state) {
            return known.clone();
        }
        let array = match self.mode {
            Mode::Function(_) => {
                let argument = self.add_argument(state.ty(), Some(state.name()), site);
                self.array(argument)
            }
            Mode::Lazy(_) => state.contents().map_or_else(|error| Array::failed(crate::Error::Run(error)), Array::from),
        };
        array.node().name = Some(state.name().into());
        self.reads.push((state.clone(), array.clone()));
        array
    }
}
