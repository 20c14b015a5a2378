//! The values that are in scope while a function is read.

use rustc_hash::FxHashMap;

use crate::{Op, Value};

/// What a `%name` stands for.
#[derive(Clone, Copy)]
pub(super) enum Named {
    Argument(Value),
    Results { op: Op, first: u32, count: u32 },
}

/// Printers number values in order, so a list holds those. In a long function, a hash table would miss the cache each time.
pub(super) struct Names<'a> {
    numbered: Vec<Option<Named>>,
    /// Greater numbers go with the other names, so that a short text cannot ask for a long list.
    limit: usize,
    others: FxHashMap<&'a str, Named>,
}

impl<'a> Names<'a> {
    pub(super) fn new(limit: usize) -> Self {
        Self { numbered: Vec::new(), limit, others: FxHashMap::default() }
    }

    fn number(&self, name: &str) -> Option<usize> {
        let digits = name.strip_prefix('%').filter(|digits| !digits.starts_with('0'))?;
        digits.parse().ok().filter(|&number| number < self.limit)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Named> {
        match self.number(name) {
            Some(number) => self.numbered.get(number)?.as_ref(),
            None => self.others.get(name),
        }
    }

    /// Returns what the name stood for before.
    pub(super) fn insert(&mut self, name: &'a str, named: Named) -> Option<Named> {
        let Some(number) = self.number(name) else { return self.others.insert(name, named) };
        self.numbered.resize(self.numbered.len().max(number + 1), None);
        self.numbered[number].replace(named)
    }

    pub(super) fn remove(&mut self, name: &str) {
        match self.number(name) {
            Some(number) => self.numbered[number] = None,
            None => _ = self.others.remove(name),
        }
    }
}
