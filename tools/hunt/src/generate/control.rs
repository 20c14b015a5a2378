//! Loops and branches.

use terrace_core::text::Separated;
use terrace_core::{Element, Scalar};

use super::elements::element_loops;
use super::supply::MAX_BOUND;
use super::{Array, Generator, Rule, Size, count, typed};

pub(super) const RULES: &[Rule] = &[scan, scan, scan, counted, open, branch, guarded, element_loops, element_loops];

const MAX_DEPTH: usize = 3;

impl Generator {
    /// The tensor that a region is given, and perhaps another, if there is room for one more region.
    fn carried(&mut self, x: Array) -> Option<Vec<Array>> {
        let is_small = |g: &Self, x: &Array| count(&x.shape) <= g.max_elements >> g.depth;
        (self.depth < MAX_DEPTH && is_small(self, &x) && !self.one_in(MAX_DEPTH as u32 - self.depth as u32 + 1))
            .then_some(())?;
        let other = self.rng.bool().then(|| self.any()).filter(|other| is_small(self, other));
        Some([x].into_iter().chain(other).collect())
    }

    /// A region's argument for a tensor, or the result of its op.
    pub(super) fn namesake(&mut self, x: &Array) -> Array {
        Array { name: self.name(), bound: MAX_BOUND, ..x.clone() }
    }

    /// The text of a region. `end` gets the next value of each state, which depend on all its ops, and writes the last op.
    fn region(
        &mut self,
        arguments: &[Array],
        states: &[Array],
        begin: impl FnOnce(&mut Self),
        end: impl FnOnce(&mut Self, Vec<Array>),
    ) -> String {
        let (outer, first) = (std::mem::take(&mut self.text), self.scope.len());
        let counters = self.counters.len();
        self.depth += 1;
        begin(self);
        self.scope.extend(arguments.iter().map(|argument| (argument.clone(), true)));
        let ops = self.rng.usize(..5);
        self.ops(ops);
        let mut next: Vec<_> = states.iter().map(|state| self.operand(&state.shape, state.element)).collect();
        for unused in self.unused(first) {
            let position = self.rng.usize(..next.len());
            let Array { shape, element, .. } = &states[position];
            if unused.shape != *shape {
                let total = self.total(unused);
                self.offer(total);
            }
            let term = self.operand(shape, *element);
            let combined = self.combine(&next[position], &term);
            next[position] = self.bounded(combined, MAX_BOUND);
        }
        for (next, state) in next.iter_mut().zip(states) {
            if self.rng.bool() {
                let combined = self.combine(state, next);
                *next = self.bounded(combined, MAX_BOUND);
            }
        }
        end(self, next);
        self.depth -= 1;
        self.scope.truncate(first);
        self.counters.truncate(counters);
        format!("{{\n{}}}", std::mem::replace(&mut self.text, outer))
    }

    /// Writes something that may never run.
    fn dead_if<T>(&mut self, is_dead: bool, write: impl FnOnce(&mut Self) -> T) -> T {
        let was_dead = self.is_dead;
        self.is_dead |= is_dead;
        let written = write(self);
        self.is_dead = was_dead;
        written
    }

    /// Lets later ops use a loop's position.
    fn offer_position(&mut self, position: &str) {
        let element = self.pick(&[Element::I32, Element::I64]);
        let integer = self.value(format_args!("graph.convert {position} : index to {element}"));
        let array = self.fill(&integer, &[], element);
        self.scope.push((array, true));
        self.counters.push(position.to_owned());
    }

    /// The text by which a scan declares a trace.
    pub(super) fn trace_clause(&mut self, direction: &str, trace: &Array) -> String {
        let dynamic = trace.shape[1..].iter().filter(|size| size.is_dynamic);
        let sizes = Vec::from_iter(dynamic.map(|&size| self.size_text(size)));
        let sizes = if sizes.is_empty() { String::new() } else { format!(" sizes({})", Separated(sizes)) };
        format!(" trace({direction}{}{sizes})", trace.ty())
    }

    fn yield_all(&mut self, next: Vec<Array>) {
        self.line(format_args!("scan.yield {}", typed(&next)));
    }

    /// Writes an op whose results are like some tensors, offers most of them, and returns one.
    fn finish(&mut self, op: String, like: &[Array]) -> Option<Array> {
        let mut results: Vec<_> = like.iter().map(|array| self.namesake(array)).collect();
        self.line(format_args!("{} = {op}", Separated(&results)));
        self.rng.shuffle(&mut results);
        let last = results.pop();
        for result in results {
            let is_dropped = self.one_in(3);
            self.scope.push((result, is_dropped));
        }
        last
    }
}

/// `%state = %start : type, ...`
pub(super) fn bindings(states: &[Array], starts: &[Array]) -> String {
    Separated(states.iter().zip(starts).map(|(state, start)| format!("{state} = {start} : {}", start.ty()))).to_string()
}

fn stacked(rows: Size, row: &Array) -> Vec<Size> {
    [&[rows], &row.shape[..]].concat()
}

fn scan(g: &mut Generator, x: Array) -> Option<Array> {
    let mut starts = g.carried(x).filter(|starts| starts.iter().all(|start| start.shape.len() < 4))?;
    let n = if g.depth == 0 && count(&starts[0].shape) < 20 { g.pick(&[0, 1, 3, 9, 18, 40]) } else { g.rng.i64(0..6) };
    let (steps, t) = (Size { n, is_dynamic: g.one_in(4) }, g.name());
    let (bound, states) = (g.size_text(steps), Vec::from_iter(starts.iter().map(|start| g.namesake(start))));
    let (mut arguments, mut head) = (states.clone(), format!("scan.scan {t} to {bound}"));

    if !g.one_in(4) {
        let (like, taps) = (g.pick(&starts), g.pick(&[&[0][..], &[0], &[0, 1], &[-2, 0]]));
        let rows = Size { n: n + taps[taps.len() - 1] - taps[0] + g.pick(&[0, 0, 0, 2]), ..g.retyped(&[steps])[0] };
        let (source, direction) = (g.operand(&stacked(rows, &like), like.element), g.pick(&["", "", " backward"]));
        let rows: Vec<_> = taps.iter().map(|_| g.namesake(&like)).collect();
        let taps = if taps.len() > 1 { format!(" taps {taps:?}") } else { String::new() };
        head += &format!(" sequence({} = {source}{direction}{taps} : {})", Separated(&rows), source.ty());
        arguments.extend(rows);
    }
    if states.len() == 1 && g.one_in(3) {
        let (reach, older) = (g.pick(&[2, 3, 18]), g.namesake(&states[0]));
        let shape = stacked(reach.into(), &older);
        starts[0] = g.has_room_for(&shape).then(|| g.operand(&shape, older.element))?;
        head += &format!(" state({}, {older} = {} taps [-1, -{reach}] : {})", states[0], starts[0], starts[0].ty());
        arguments.push(older);
    } else {
        head += &format!(" state({})", bindings(&states, &starts));
    }

    // The length of a trace that may end early is not known here, so only its total is used.
    let (stops, row) = (g.one_in(6), states.iter().find(|_| !g.one_in(3)).cloned());
    let trace = row
        .as_ref()
        .map(|row| Array { shape: stacked(Size { is_dynamic: stops || steps.is_dynamic, n }, row), ..row.clone() });
    if let Some(trace) = &trace {
        let direction = if g.one_in(4) { "backward " } else { "" };
        head += &g.trace_clause(direction, trace);
    }
    let region = g.dead_if(n == 0, |g| {
        g.region(
            &arguments,
            &states,
            |g| g.offer_position(&t),
            |g, next| {
                let emitted = row.map(|row| {
                    let emitted = g.operand(&row.shape, row.element);
                    let own = next
                        .iter()
                        .find(|next| next.shape == row.shape && next.element == row.element && g.rng.bool())
                        .cloned();
                    format!(" emit {}", typed(&[own.unwrap_or(emitted)]))
                });
                let until = stops.then(|| format!(" until {}", g.computed_scalar(Element::I1)));
                g.line(format_args!(
                    "scan.next {}{}{}",
                    typed(&next),
                    emitted.unwrap_or_default(),
                    until.unwrap_or_default()
                ));
            },
        )
    });
    let op = format!("{head} {region}");
    let Some(trace) = trace.clone().filter(|_| stops) else {
        return g.finish(op, &Vec::from_iter(starts.into_iter().chain(trace)));
    };
    let results: Vec<_> = starts.iter().chain([&trace]).map(|like| g.namesake(like)).collect();
    g.line(format_args!("{} = {op}", Separated(&results)));
    g.offer(results[0].clone());
    Some(g.total(results[starts.len()].clone()))
}

fn counted(g: &mut Generator, x: Array) -> Option<Array> {
    let starts = g.carried(x)?;
    let end = Size { n: g.rng.i64(0..7), is_dynamic: g.one_in(4) };
    let (i, states) = (g.name(), Vec::from_iter(starts.iter().map(|start| g.namesake(start))));
    let start = g.rng.i64(-1..2);
    let head = format!("scan.for {i} = {start} to {} step {}", g.size_text(end), g.pick(&[1, 1, 2]));
    let region =
        g.dead_if(start >= end.n, |g| g.region(&states, &states, |g| g.offer_position(&i), Generator::yield_all));
    g.finish(format!("{head} state({}) {region}", bindings(&states, &starts)), &starts)
}

/// A loop with its own counter, as JAX writes one.
fn open(g: &mut Generator, x: Array) -> Option<Array> {
    let mut starts = g.carried(x)?;
    let element = g.pick(&[Element::I32, Element::I64, Element::U8]);
    let [first, step, end] = [g.rng.i64(0..2), g.pick(&[1, 1, 2]), g.rng.i64(0..7)].map(|number| {
        let scalar = g.constant(Scalar::int(element, number));
        g.fill(&scalar, &[], element)
    });
    starts.insert(0, first);
    let [tested, states] = [(); 2].map(|()| Vec::from_iter(starts.iter().map(|start| g.namesake(start))));
    let (below, holds) = (g.name(), g.name());
    let test = format!(
        "{{ {below} = graph.compare lt, {}, {end} : {} {holds} = graph.extract {below}[] : tensor<i1> scan.yield {holds} : i1 }}",
        tested[0],
        end.ty()
    );
    let region = g.region(
        &states,
        &states[1..],
        |g| {
            let integer = g.value(format_args!("graph.extract {}[] : {}", states[0], step.ty()));
            let position = g.value(format_args!("graph.convert {integer} : {element} to index"));
            g.counters.push(position);
        },
        |g, next| {
            let counter = g.array(format_args!("graph.add {}, {step} :", states[0]), &step, &[]);
            g.yield_all([vec![counter], next].concat());
        },
    );
    g.finish(
        format!("scan.while state({}) {test} do({}) {region}", bindings(&tested, &starts), Separated(&states)),
        &starts,
    )
}

fn branch(g: &mut Generator, x: Array) -> Option<Array> {
    let results = g.carried(x)?;
    let (types, is_switch) = (Separated(results.iter().map(Array::ty)).to_string(), g.one_in(3));
    let choice = if is_switch { g.position() } else { g.computed_scalar(Element::I1) };
    let mut arm = || g.region(&results, &results, |_| {}, Generator::yield_all);
    let op = match is_switch {
        true => format!("scan.switch {choice} -> ({types}) case {} case {} default {}", arm(), arm(), arm()),
        false => format!("scan.if {choice} -> ({types}) {} else {}", arm(), arm()),
    };
    g.finish(op, &results)
}

/// A branch that is never taken, which the compiler may or may not know.
fn guarded(g: &mut Generator, x: Array) -> Option<Array> {
    let results = g.carried(x)?;
    let zero = g.size_text(Size { n: 0, is_dynamic: true });
    let never = g.value(format_args!("graph.convert {zero} : index to i1"));
    let [dead, live] =
        [true, false].map(|is_dead| g.dead_if(is_dead, |g| g.region(&results, &results, |_| {}, Generator::yield_all)));
    g.finish(format!("scan.if {never} -> ({}) {dead} else {live}", Separated(results.iter().map(Array::ty))), &results)
}
