//! The conversion driver: it lowers every illegal op, or names those that it could not.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Rewriter, Rewritten};
use crate::{Body, Op, OpInfo, OpType, Refusals, Result};

type Lower<'a> = dyn Fn(Op, &mut Rewriter) -> Result<Rewritten> + 'a;
type IsIllegal<'a> = dyn Fn(&Body, Op) -> bool + 'a;

/// Rules that together must remove all illegal ops.
pub struct Conversion<'a> {
    is_illegal: Box<IsIllegal<'a>>,
    rules: FxHashMap<&'static OpInfo, Box<Lower<'a>>>,
    fallback: Option<Box<Lower<'a>>>,
}

impl<'a> Conversion<'a> {
    /// A conversion that must remove the ops that `is_illegal` picks.
    pub fn new(is_illegal: impl Fn(&Body, Op) -> bool + 'a) -> Self {
        Self { is_illegal: Box::new(is_illegal), rules: FxHashMap::default(), fallback: None }
    }

    /// Adds the rule for one kind of op. It replaces the op, or says why it cannot.
    pub fn lower<T: OpType>(&mut self, rule: impl Fn(T, &mut Rewriter) -> Result<Rewritten> + 'a) -> &mut Self {
        self.rules.insert(T::info(), Box::new(move |op, rewriter| rule(T::wrap(op), rewriter)));
        self
    }

    /// Sets the rule for illegal ops that have none of their own.
    pub fn otherwise(&mut self, rule: impl Fn(Op, &mut Rewriter) -> Result<Rewritten> + 'a) -> &mut Self {
        self.fallback = Some(Box::new(rule));
        self
    }

    /// Lowers the illegal ops in order, outer before inner, and then the illegal ops that the rules made.
    pub fn apply(&self, body: &mut Body) -> Result<()> {
        let mut refusals = Refusals::default();
        self.apply_partly(body, &mut refusals);
        refusals.finish()
    }

    /// As [`Self::apply`], but the ops that are left join `refusals`, which may span several functions.
    pub fn apply_partly(&self, body: &mut Body, refusals: &mut Refusals) {
        let mut worklist: VecDeque<Op> = body.walk().into();
        let mut newest = worklist.iter().copied().max();
        let outer_journal = body.swap_journal(None);
        while let Some(op) = worklist.pop_front() {
            if body.is_erased(op) || !(self.is_illegal)(body, op) {
                continue;
            }
            body.swap_journal(Some(Vec::new()));
            match self
                .rules
                .get(body.info(op))
                .or(self.fallback.as_ref())
                .map(|rule| rule(op, &mut Rewriter::before(body, op)))
            {
                Some(Ok(Rewritten)) if body.is_erased(op) || !(self.is_illegal)(body, op) => {
                    body.note_rewrite("lowering", op);
                }
                outcome => {
                    let reason = outcome.and_then(Result::err).map(|reason| format!(": {}", reason.message()));
                    let name = body.name(op);
                    refusals.add(
                        name,
                        body.location(op),
                        format!("cannot lower `{name}`{}", reason.unwrap_or_default()),
                    );
                }
            }
            for changed in body.swap_journal(None).unwrap_or_default() {
                if Some(changed) > newest {
                    newest = Some(changed);
                    worklist.push_back(changed);
                }
            }
        }
        body.swap_journal(outer_journal);
    }
}
