//! The conversion driver: it lowers every illegal op, or names those that it could not.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Rewriter, Rewritten};
use crate::{Body, Diagnostic, Op, OpInfo, OpType, Result};

/// How many of the ops that were left are shown in the source.
const OPS_SHOWN: usize = 10;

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
        let mut worklist: VecDeque<Op> = body.walk().into();
        let mut failures: Vec<(Op, Option<Diagnostic>)> = Vec::new();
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
                Some(Ok(Rewritten)) if body.is_erased(op) || !(self.is_illegal)(body, op) => {}
                outcome => failures.push((op, outcome.and_then(Result::err))),
            }
            for changed in body.swap_journal(None).unwrap_or_default() {
                if Some(changed) > newest {
                    newest = Some(changed);
                    worklist.push_back(changed);
                }
            }
        }
        body.swap_journal(outer_journal);
        report(body, failures)
    }
}

/// One error for all the ops that were left.
fn report(body: &Body, failures: Vec<(Op, Option<Diagnostic>)>) -> Result<()> {
    let count = failures.len();
    let mut described = failures.into_iter().map(|(op, reason)| {
        let reason = reason.map(|reason| format!(": {}", reason.message())).unwrap_or_default();
        (op, format!("cannot lower `{}`{reason}", body.name(op)))
    });
    let Some((op, message)) = described.next() else { return Ok(()) };
    let others = described.take(OPS_SHOWN - 1);
    let error = others.fold(body.error(op, message), |error, (op, label)| error.with_label(body.location(op), label));
    Err(if count > OPS_SHOWN { error.with_note(format!("and {} more ops", count - OPS_SHOWN)) } else { error })
}
