//! A backtracking search for a packing within a capacity, with restarts.
//!
//! Buffers are laid from the bottom up. Time is cut into *sections*, and each has a *floor* below which nothing more
//! goes. A *valley* is a run of sections with one floor between higher ones. In some tightest packing every buffer
//! rests on another, so a section of a valley has few futures: one of the buffers that fit in the valley covers it at
//! the floor, or else it is wasted up to the next height at which a buffer could rest.
//!
//! The search branches on the section with the fewest futures for each time that it has overflowed before, as the
//! dom/wdeg rule of constraint solvers does. Those counts outlive a restart, so the hard places soon come first.

use std::ops::Range;

use super::{Packing, Request};

/// The dead ends after which the search starts again. An estimate: an early wrong choice is sooner undone by a restart
/// than by backtracking.
const RESTART_AFTER: usize = 200;
/// The capacities that restarts try in turn, in eighths of the way from the peak to the best packing so far. An
/// estimate: each halves the gap that the last one left.
const AMBITIONS: [u64; 4] = [0, 4, 6, 7];

/// A packing of fewer than `to_beat` bytes, if `effort` steps find one.
pub(super) fn improve(requests: &[Request], mut to_beat: u64, effort: u64) -> Option<Packing> {
    let mut search = Search::new(requests, effort)?;
    let (peak, mut best) = (search.peak, None);
    for eighths in AMBITIONS.into_iter().cycle() {
        let limit = to_beat.div_ceil(search.unit);
        if limit <= peak || search.effort == 0 {
            break;
        }
        if search.solve(peak + (u128::from(limit - peak) * u128::from(eighths) / 8) as u64) {
            let mut packing = Packing::new(requests.len());
            for item in &search.items {
                packing.place(item.request, item.offset.unwrap_or_default() * search.unit, requests[item.request].size);
            }
            to_beat = packing.bytes;
            best = Some(packing);
        }
        search.undo(0);
    }
    best
}

/// A buffer, measured in units and sections.
struct Item {
    request: usize,
    size: u64,
    span: Range<usize>,
    offset: Option<u64>,
}

#[derive(Clone, Default)]
struct Section {
    floor: u64,
    /// The total size of the items here that have no place yet.
    load: u64,
    /// How many of those go on into the next section. Where none does, the two sides are separate problems.
    crossing: usize,
    overflows: u64,
    /// The items that start here.
    starting: Vec<usize>,
}

#[derive(Clone)]
enum Move {
    Place(usize),
    /// Raises the floor of some sections by this much.
    Waste(Range<usize>, u64),
}

struct Valley {
    sections: Range<usize>,
    /// How far the lower of its sides is above its floor.
    depth: u64,
}

struct Search {
    /// The bytes in a unit, which suits every alignment.
    unit: u64,
    items: Vec<Item>,
    sections: Vec<Section>,
    peak: u64,
    trail: Vec<Move>,
    effort: u64,
    random: u64,
}

impl Search {
    fn new(requests: &[Request], effort: u64) -> Option<Self> {
        let unit = requests.iter().map(|request| request.alignment).max()?;
        requests.iter().all(|request| unit % request.alignment == 0).then_some(())?;
        let alive = || requests.iter().enumerate().filter(|(_, request)| request.takes_room());

        // A section is a greatest set of buffers that are alive together: it ends with the first death after a birth.
        let mut events: Vec<_> =
            alive().flat_map(|(_, request)| [(request.start, true), (request.end, false)]).collect();
        events.sort_unstable();
        let times: Vec<_> = events.windows(2).filter(|pair| pair[0].1 && !pair[1].1).map(|pair| pair[0].0).collect();
        let section = |time: i64| times.partition_point(|&start| start < time);
        let item = |(request, &Request { size, start, end, .. })| Item {
            request,
            size: size.div_ceil(unit),
            span: section(start)..section(end),
            offset: None,
        };
        let items: Vec<_> = alive().map(item).collect();

        // Each item takes a look at all the sections, so a larger problem would not be packed even once.
        let effort = effort.checked_sub((items.len() as u64).checked_mul(times.len() as u64)?)?;
        let mut sections = vec![Section::default(); times.len()];
        for (number, item) in items.iter().enumerate() {
            sections[item.span.start].starting.push(number);
            for at in item.span.clone() {
                sections[at].load += item.size;
                sections[at].crossing += usize::from(at + 1 < item.span.end);
            }
        }
        let peak = sections.iter().map(|section| section.load).max()?;
        Some(Self { unit, items, sections, peak, trail: Vec::new(), effort, random: 0 })
    }

    /// Searches until every item has a place, or it is time to restart.
    fn solve(&mut self, capacity: u64) -> bool {
        // For each move on the trail and for the next, the alternatives that are left, the best last.
        let mut alternatives: Vec<Vec<Move>> = Vec::new();
        let mut dead_ends = 0;
        while self.effort > 0 {
            let Some(moves) = self.branch(capacity) else { return true };
            dead_ends += usize::from(moves.is_empty());
            alternatives.push(moves);
            while alternatives.pop_if(|moves| moves.is_empty()).is_some() {}
            let Some(next) = alternatives.last_mut().and_then(Vec::pop).filter(|_| dead_ends <= RESTART_AFTER) else {
                break;
            };
            self.undo(alternatives.len() - 1);
            self.apply(&next, true);
            self.trail.push(next);
        }
        false
    }

    /// The futures of the most constrained section, unless every item has a place.
    fn branch(&mut self, capacity: u64) -> Option<Vec<Move>> {
        let mut steps = self.sections.len();
        let mut choice: Option<(f64, usize, Range<usize>, u64)> = None;
        for valley in self.valleys() {
            let Valley { sections, depth } = &valley;
            let mut changes = vec![0_isize; sections.len() + 1];
            let mut smallest = *depth;
            for item in self.candidates(sections).map(|item| &self.items[item]) {
                changes[item.span.start - sections.start] += 1;
                changes[item.span.end - sections.start] -= 1;
                smallest = smallest.min(item.size);
            }
            let mut covering = 0;
            for (at, change) in sections.clone().zip(changes) {
                covering += change;
                steps += 2 + self.sections[at].starting.len();
                // A section that nothing covers leaves no choice, so it goes first.
                let futures =
                    if covering == 0 { 0 } else { covering + isize::from(self.slack(at, capacity) >= smallest) };
                let score = futures as f64 / (1 + self.sections[at].overflows) as f64;
                if choice.as_ref().is_none_or(|best| score < best.0) {
                    choice = Some((score, at, sections.clone(), *depth));
                }
            }
        }
        self.effort = self.effort.saturating_sub(steps as u64);
        let (_, at, sections, depth) = choice?;
        Some(self.futures(at, &Valley { sections, depth }, capacity))
    }

    /// What may happen at the floor of one section of a valley, the most promising last.
    fn futures(&mut self, at: usize, valley: &Valley, capacity: u64) -> Vec<Move> {
        let (covering, others): (Vec<_>, Vec<_>) =
            self.candidates(&valley.sections).partition(|&item| self.items[item].span.contains(&at));
        let rise = others.iter().map(|&item| self.items[item].size).fold(valley.depth, u64::min);
        let wasted = if covering.is_empty() && others.is_empty() { valley.sections.clone() } else { at..at + 1 };
        let overflowing = wasted.clone().find(|&section| self.slack(section, capacity) < rise);
        if let Some(section) = overflowing.filter(|_| covering.is_empty()) {
            self.sections[section].overflows += 1;
        }

        // Long and large items are the hardest to place later. Noise makes each restart differ.
        let (noise, bias) = (0.5 * self.uniform(), 20.0 * self.uniform() / self.peak as f64);
        let mut rank = |item: usize| {
            let Item { size, ref span, .. } = self.items[item];
            span.len() as f64 * (1.0 + bias * size as f64) * (1.0 + noise * self.uniform())
        };
        let mut ranked: Vec<_> = covering.into_iter().map(|item| (rank(item), item)).collect();
        ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
        let waste = overflowing.is_none().then_some(Move::Waste(wasted, rise));
        waste.into_iter().chain(ranked.into_iter().map(|(_, item)| Move::Place(item))).collect()
    }

    fn valleys(&self) -> Vec<Valley> {
        let (mut valleys, mut start) = (Vec::new(), 0);
        for run in self.sections.chunk_by(|left, right| left.crossing > 0 && left.floor == right.floor) {
            let end = start + run.len();
            let left = start.checked_sub(1).filter(|&left| self.sections[left].crossing > 0);
            let right = (self.sections[end - 1].crossing > 0).then_some(end);
            let rim = left.into_iter().chain(right).map(|side| self.sections[side].floor).min().unwrap_or(u64::MAX);
            if run[0].load > 0 && rim > run[0].floor {
                valleys.push(Valley { sections: start..end, depth: rim - run[0].floor });
            }
            start = end;
        }
        valleys
    }

    /// The items without a place that lie within some sections.
    fn candidates(&self, sections: &Range<usize>) -> impl Iterator<Item = usize> {
        let starting = self.sections[sections.clone()].iter().flat_map(|section| &section.starting).copied();
        starting.filter(|&item| self.items[item].offset.is_none() && self.items[item].span.end <= sections.end)
    }

    /// How much more a section may waste.
    fn slack(&self, at: usize, capacity: u64) -> u64 {
        capacity - self.sections[at].floor - self.sections[at].load
    }

    /// Makes a move, or takes it back.
    fn apply(&mut self, step: &Move, forward: bool) {
        let signed = |amount: u64| if forward { amount } else { amount.wrapping_neg() };
        match step {
            Move::Waste(sections, rise) => {
                self.sections[sections.clone()]
                    .iter_mut()
                    .for_each(|at| at.floor = at.floor.wrapping_add(signed(*rise)));
            }
            Move::Place(item) => {
                let Item { size, span, offset, .. } = &mut self.items[*item];
                *offset = forward.then_some(self.sections[span.start].floor);
                for (at, section) in span.clone().zip(&mut self.sections[span.clone()]) {
                    section.floor = section.floor.wrapping_add(signed(*size));
                    section.load = section.load.wrapping_sub(signed(*size));
                    section.crossing = section.crossing.wrapping_sub(signed(u64::from(at + 1 < span.end)) as usize);
                }
            }
        }
    }

    /// Takes back all but the first `kept` moves.
    fn undo(&mut self, kept: usize) {
        for step in self.trail.split_off(kept).iter().rev() {
            self.apply(step, false);
        }
    }

    /// A number in `0..1`, from a linear congruential generator.
    fn uniform(&mut self) -> f64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 11) as f64 / (1_u64 << 53) as f64
    }
}
