//! A record of the rewrites in a body, for traces and statistics.

use std::fmt;

use super::{Body, Op};
use crate::Location;
use crate::text::Separated;

/// One application of a rule to an op.
#[derive(Clone, Debug)]
pub struct Rewrite {
    rule: &'static str,
    op: &'static str,
    location: Location,
    is_erased: bool,
    made: Vec<&'static str>,
}

impl Rewrite {
    /// The name of the rule. That of a pattern is its function's.
    pub fn rule(&self) -> &'static str {
        let path = self.rule.split('<').next().unwrap_or_default();
        path.rsplit("::").find(|name| !name.starts_with('{')).unwrap_or(path)
    }
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_erased { "removes" } else { "updates" };
        write!(f, "{} {verb} {} at {}", self.rule(), self.op, self.location)?;
        if self.made.is_empty() { Ok(()) } else { write!(f, ", and makes {}", Separated(&self.made)) }
    }
}

#[derive(Clone)]
pub(super) struct Log {
    rewrites: Vec<Rewrite>,
    /// How many ops had been made by the last rewrite.
    ops_made: usize,
}

impl Body {
    /// Starts to keep what [`Self::note_rewrite`] is told.
    pub fn record_rewrites(&mut self) {
        self.log = Some(Log { rewrites: Vec::new(), ops_made: self.ops_made() });
    }

    /// Stops keeping rewrites, and returns those so far.
    pub fn take_rewrites(&mut self) -> Vec<Rewrite> {
        self.log.take().map(|log| log.rewrites).unwrap_or_default()
    }

    /// Says that a rule has just changed or erased an op. Patterns and conversions need not: their drivers do.
    pub fn note_rewrite(&mut self, rule: &'static str, op: impl Into<Op>) {
        let (op, ops_made) = (op.into(), self.ops_made());
        let Some(log) = &mut self.log else { return };
        let made = self.ops.values().as_slice()[std::mem::replace(&mut log.ops_made, ops_made)..].iter();
        let made = made.filter(|data| !data.erased).map(|data| data.state.info.name).collect();
        let data = &self.ops[op];
        let (name, location) = (data.state.info.name, data.location.clone());
        log.rewrites.push(Rewrite { rule, op: name, location, is_erased: data.erased, made });
    }
}
