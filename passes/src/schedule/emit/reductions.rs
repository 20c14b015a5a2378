//! Writes the loops over the reduced dimensions of a nest, and its accumulators.

use std::cell::RefCell;
use std::iter::repeat_n;

use terrace_core::{Builder, Element, Type, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::For;
use terrace_dialects::vector;

use super::{Piece, Scope, pieces, spread};
use crate::rounding::Totals;
use crate::schedule::split::piece_size;
use crate::schedule::strategy::{Blocks, Lanes};
use crate::support::lift_combiner;

/// Takes a piece's position in its step, the piece, all the accumulators and the piece's terms.
type Accumulate<'a> = dyn Fn(&mut Builder, usize, Piece, &mut [Value], Vec<Value>) + 'a;

impl Scope<'_> {
    /// Writes all that lies inside the parallel loops. Returns the results of the reductions, piece by piece.
    pub(super) fn reduce_all(&mut self, b: &mut Builder) -> Vec<Value> {
        let (kernel, strategy) = (self.kernel, self.strategy);
        let starts =
            self.pieces.clone().into_iter().flat_map(|piece| kernel.space.inits.iter().map(move |&init| (init, piece)));
        let starts = Vec::from_iter(starts.map(|(init, piece)| self.value(b, init, piece)));
        match &strategy.blocks {
            Some(blocks) => {
                let functions = blocks.functions.repeat(self.pieces.len());
                let totals = Totals(&functions);
                let state = totals.start(b, &starts);
                totals.finish(self.reduce_in_blocks(b, &strategy.reduced, blocks, totals, state))
            }
            None => self.reduce(b, &strategy.reduced, starts),
        }
    }

    /// Reduces each block by itself, and adds its results to the `state` of the totals.
    fn reduce_in_blocks(
        &self,
        b: &mut Builder,
        dimensions: &[usize],
        blocks: &Blocks,
        totals: Totals,
        state: Vec<Value>,
    ) -> Vec<Value> {
        let dimension = dimensions[0];
        if dimension != blocks.dimension {
            return self.repeat(b, dimension, state, &mut |scope, b, state| {
                scope.reduce_in_blocks(b, &dimensions[1..], blocks, totals, state)
            });
        }
        let size = &self.kernel.space.sizes[dimension];
        For::with(b, [0.into(), size.clone()], blocks.span, &state, |b, first, state| {
            let length = piece_size(b, size, &first.into(), blocks.span);
            let mut inner = Scope { block: Some((dimension, first.into(), length)), ..self.clone() };
            let identities = totals.identities(b, state);
            let results = inner.reduce(b, dimensions, identities);
            totals.add(b, state, &results)
        })
    }

    /// Combines `starts` with the terms along some dimensions. Both they and the results come piece by piece.
    fn reduce(&mut self, b: &mut Builder, dimensions: &[usize], starts: Vec<Value>) -> Vec<Value> {
        let strategy = self.strategy;
        match strategy.lanes.zip(strategy.regrouped.as_ref()) {
            Some((lanes, functions)) => self.reduce_across_lanes(b, dimensions, &starts, lanes, functions),
            None if let Some(functions) = &strategy.trees => self.reduce_as_trees(b, dimensions, starts, functions),
            None => self.reduce_in_order(b, dimensions, starts),
        }
    }

    /// Writes the reduced loops. In the innermost, `accumulate` gets the terms of each piece.
    fn reduced_loops(
        &mut self,
        b: &mut Builder,
        dimensions: &[usize],
        mut state: Vec<Value>,
        accumulate: &Accumulate,
    ) -> Vec<Value> {
        if let Some((&dimension, inner)) = dimensions.split_first() {
            return self
                .repeat(b, dimension, state, &mut |scope, b, state| scope.reduced_loops(b, inner, state, accumulate));
        }
        let (yielded, pieces) = (b.yielded(self.kernel.space.region).to_vec(), self.pieces.clone());
        let terms_of =
            |piece: Piece| (piece, (0..).zip(&yielded).map(|(i, &term)| self.term(b, i, term, piece)).collect());
        let terms: Vec<(Piece, Vec<Value>)> = pieces.into_iter().map(terms_of).collect();
        self.write_effects(b);
        for (position, (piece, terms)) in terms.into_iter().enumerate() {
            accumulate(b, position, piece, &mut state, terms);
        }
        state
    }

    /// The term of the reduction at a position. If the lanes are to be combined, those without a point have none.
    fn term(&mut self, b: &mut Builder, position: usize, term: Value, piece: Piece) -> Value {
        let term = self.value(b, term, piece);
        let Some((functions, count)) = self.strategy.regrouped.as_ref().zip(self.filled_lanes(b, piece)) else {
            return term;
        };
        let ty = b.ty(term);
        let neutral = functions[position].identity(ty.element()).expect("the function may be regrouped");
        let operands = [vector::first_lanes(b, count, ty), term, b.splat(ty, neutral)];
        graph::apply(b, Function::Select, &operands)
    }

    /// Each piece has its own accumulators, which take its terms in order.
    fn reduce_in_order(&mut self, b: &mut Builder, dimensions: &[usize], starts: Vec<Value>) -> Vec<Value> {
        let space = &self.kernel.space;
        self.reduced_loops(b, dimensions, starts, &|b, position, piece, state, terms| {
            let Some(combiner) = space.combiner else { return };
            let accumulators = &mut state[position * terms.len()..][..terms.len()];
            let operands = [accumulators, &terms[..]].concat();
            let combined = match piece.lanes {
                1 => b.clone_block(combiner, &operands),
                _ => lift_combiner(b, combiner, &operands, |b, scalar| spread(b, scalar, piece)),
            };
            accumulators.copy_from_slice(&combined);
        })
    }

    /// Each piece has its own terms, all of which are written out. They are combined pairwise, so that few wait for others.
    fn reduce_as_trees(
        &mut self,
        b: &mut Builder,
        dimensions: &[usize],
        starts: Vec<Value>,
        functions: &[Function],
    ) -> Vec<Value> {
        let all_terms = RefCell::new(vec![Vec::new(); starts.len()]);
        self.reduced_loops(b, dimensions, Vec::new(), &|_, position, _, _, terms| {
            let own = &mut all_terms.borrow_mut()[position * terms.len()..];
            own.iter_mut().zip(terms).for_each(|(list, term)| list.push(term));
        });
        let total = |((start, mut terms), &function): ((Value, Vec<Value>), &Function)| {
            match terms.first_mut() {
                Some(first) => *first = graph::apply(b, function, &[start, *first]),
                None => terms.push(start),
            }
            combine_pairwise(b, function, terms)
        };
        starts.into_iter().zip(all_terms.into_inner()).zip(functions.iter().cycle()).map(total).collect()
    }

    /// Each whole vector of a step has its own accumulators. So has each narrower width, down to the scalars, which start
    /// from the initial values. Returns their totals.
    fn reduce_across_lanes(
        &mut self,
        b: &mut Builder,
        dimensions: &[usize],
        inits: &[Value],
        lanes: Lanes,
        functions: &[Function],
    ) -> Vec<Value> {
        let (strategy, (_, size)) = (self.strategy, self.range(lanes.dimension));
        let rest = size.as_constant().filter(|_| !lanes.masks_rest).map_or(0, |size| size % lanes.count as i64);
        let narrower = pieces(lanes.count, rest - strategy.looped_remainder(rest)).into_iter().map(|piece| piece.lanes);
        let widths: Vec<_> =
            repeat_n(lanes.count, lanes.interleave).chain(narrower.filter(|&width| width > 1)).collect();
        let mut state = Vec::new();
        for &width in &widths {
            for (function, &init) in functions.iter().zip(inits) {
                let element = b.ty(init).element();
                let neutral = function.identity(element).expect("the function may be regrouped");
                state.push(b.splat(Type::vector(width, element), neutral));
            }
        }
        state.extend(inits);
        let state = self.reduced_loops(b, dimensions, state, &|b, position, piece, state, terms| {
            let first = widths.iter().position(|&width| width == piece.lanes).unwrap_or(widths.len());
            let set = if piece.lanes == lanes.count { position } else { first };
            for ((accumulator, term), &function) in state[set * inits.len()..].iter_mut().zip(terms).zip(functions) {
                *accumulator = graph::apply(b, function, &[*accumulator, term]);
            }
        });
        let total = |(i, &function): (usize, &Function)| {
            let mut sets = state.iter().skip(i).step_by(inits.len()).copied();
            let whole = combine_pairwise(b, function, sets.by_ref().take(lanes.interleave).collect());
            let parts = sets.rev().chain([whole]).map(|part| combine_lanes(b, function, part)).collect();
            combine_pairwise(b, function, parts)
        };
        functions.iter().enumerate().map(total).collect()
    }
}

/// Combines the lanes of a vector. A wide one is folded in half until few are left.
fn combine_lanes(b: &mut Builder, function: Function, mut vector: Value) -> Value {
    let Some(lanes) = b.ty(vector).count().filter(|_| b.ty(vector).is_vector()) else { return vector };
    let mut left = lanes as usize;
    // The backends test all the lanes of a mask at once, if they see that each is asked for.
    let is_any = b.ty(vector).element() == Element::I1 && function == Function::Or;
    while left > 2 && lanes > 4 && !is_any {
        left /= 2;
        let mask: Vec<_> = (0..lanes as usize).map(|lane| lane ^ left).collect();
        let swapped = vector::Shuffle::build(b, vector, vector, mask);
        vector = graph::apply(b, function, &[vector, swapped]);
    }
    let parts = (0..left).map(|lane| vector::Extract::build(b, vector, [lane])).collect();
    combine_pairwise(b, function, parts)
}

/// Combines values as a balanced tree.
fn combine_pairwise(b: &mut Builder, function: Function, mut values: Vec<Value>) -> Value {
    while values.len() > 1 {
        values = values
            .chunks(2)
            .map(|pair| if pair.len() == 2 { graph::apply(b, function, pair) } else { pair[0] })
            .collect();
    }
    values[0]
}
