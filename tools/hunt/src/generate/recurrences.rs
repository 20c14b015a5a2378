//! Long linear recurrences, and loops over batches. Their steps are regrouped in time, or their instances in space.

use terrace_core::text::Separated;
use terrace_core::{Element, Scalar};

use super::control::bindings;
use super::rounding::Judged;
use super::{Array, Generator, Size, typed};

/// Each step forgets at least a tenth of the errors before it, and a total has two thousand terms at most.
const TOLERANCE: f64 = 1e-4;

impl Generator {
    /// `x * scale`.
    fn scaled(&mut self, x: &Array, scale: f64) -> Array {
        let scale = self.number_like(x, scale);
        self.apply("mul", &[x, &scale])
    }
}

/// One to three scalar states, each linear in itself and perhaps in its neighbour, and the total of their squares.
pub(super) fn linear(g: &mut Generator) -> Vec<Judged> {
    let element = g.pick(&[Element::F32, Element::F64]);
    let steps = Size { n: g.pick(&[1, 17, 256, 257, 700, 2100]), is_dynamic: g.one_in(3) };
    let (inputs, gates) = (g.argument(&[steps], element), g.argument(&[steps], element));
    let parameter = g.argument(&[], element);
    let (decay, coupling) = (g.scaled(&parameter, 0.15), g.scaled(&parameter, -0.07));
    let starts = Vec::from_iter((0..g.rng.usize(2..=4)).map(|_| g.argument(&[], element)));
    let sources = [&inputs, &gates].map(|source| (source, g.pick(&["", " backward"])));
    let results = g.simple_scan(&sources, &starts, |g, rows, states| {
        let (total, states) = states.split_last().expect("there are two or more");
        let mut next = Vec::new();
        for state in states {
            let factor = if g.one_in(3) { g.scaled(&rows[1], 0.15) } else { decay.clone() };
            let mut kept = g.apply("mul", &[&factor, state]);
            if g.one_in(4) {
                let is_reset = g.compare("gt", &rows[1], &parameter);
                kept = g.select(&is_reset, &rows[0], &kept);
            }
            let neighbour = g.pick(states);
            let terms = [rows[0].clone(), g.apply("tanh", &[&rows[0]]), g.apply("mul", &[&coupling, &neighbour])];
            let (function, term) = (g.pick(&["add", "sub"]), g.pick(&terms));
            let driven = g.apply(function, &[&kept, &term]);
            next.push(if g.one_in(8) { neighbour } else { g.apply("add", &[&driven, &rows[1]]) });
        }
        let emitted = vec![g.pick(&[&next[..], states].concat())];
        let square = g.apply("mul", &[&emitted[0], &emitted[0]]);
        next.push(g.apply("add", &[total, &square]));
        (next, emitted)
    });
    results.into_iter().map(|result| (result, Some(TOLERANCE))).collect()
}

/// A batch of small states, in a scan whose trace may be reduced or in a loop that each instance leaves after its own number of steps.
pub(super) fn batched(g: &mut Generator) -> Vec<Judged> {
    let element = g.pick(&[Element::F32, Element::F64]);
    let batch = Size { n: g.pick(&[5, 37, 64, 150, 530]), is_dynamic: g.one_in(4) };
    let shape =
        Vec::from_iter([batch].into_iter().chain(g.rng.choice([2, 3, 20].map(Size::from)).filter(|_| !g.one_in(4))));
    let (start, forcing) = (g.argument(&shape, element), g.argument(&shape, element));
    let step = |g: &mut Generator, x: &Array, forcing: &Array| {
        let zero = g.constant(Scalar::float(element, 0.0));
        let total = g.reduce_by("combine graph.add", &zero, x, &Vec::from_iter(1..shape.len()));
        let (total, bent) = (g.broadcast(&total, &shape, &[0]), g.apply("sin", &[x]));
        let (pull, bent) = (g.scaled(&total, 0.01), g.scaled(&bent, 0.6));
        let pushed = g.apply("add", &[&bent, forcing]);
        g.apply("sub", &[&pushed, &pull])
    };
    let results = if g.one_in(3) {
        let inputs = g.argument(&[&[20.into()], &shape[..]].concat(), element);
        let (inputs, direction) =
            (if g.rng.bool() { g.apply("tanh", &[&inputs]) } else { inputs }, g.pick(&["", " backward"]));
        let mut results = g.simple_scan(&[(&inputs, direction)], &[start], |g, rows, states| {
            let next = step(g, &states[0], &rows[0]);
            (vec![next.clone()], Vec::from_iter((!g.one_in(4)).then_some(next)))
        });
        if let [_, trace] = &mut results[..]
            && g.rng.bool()
        {
            let other = if g.rng.bool() { inputs } else { trace.clone() };
            let (terms, zero) = (g.apply("mul", &[trace, &other]), g.constant(Scalar::float(element, 0.0)));
            let (combiner, rank) =
                (g.pick(&["combine graph.add", "combine graph.max"]), g.rng.usize(1..=terms.shape.len()));
            *trace = g.reduce_by(combiner, &zero, &terms, &Vec::from_iter(0..rank));
        }
        results
    } else {
        until_each_stops(g, start, |g, x| step(g, x, &forcing))
    };
    results.into_iter().map(|result| (result, Some(TOLERANCE))).collect()
}

/// The loop that `vmap` makes of a `while`. Instance `i` takes `i * 7 % 23` steps, unless a fault of the pattern has the
/// finished ones step on with the rest.
fn until_each_stops(g: &mut Generator, start: Array, step: impl FnOnce(&mut Generator, &Array) -> Array) -> Vec<Array> {
    let batch = [start.shape[0]];
    let [zero, one, factor, modulus] = [0, 1, 7, 23].map(|number| {
        let scalar = g.constant(Scalar::int(Element::I32, number));
        g.fill(&scalar, &batch, Element::I32)
    });
    let positions = g.iota(&batch, 0, Element::I32);
    let spread = g.apply("mul", &[&positions, &factor]);
    let starts = [g.apply("rem", &[&spread, &modulus]), start];
    let [tested, states, results] = [(); 3].map(|()| Vec::from_iter(starts.iter().map(|start| g.namesake(start))));

    let outer = std::mem::take(&mut g.text);
    let (goes_on, no) = (g.compare("gt", &tested[0], &zero), g.constant(Scalar::from(false)));
    let any = g.reduce_by("combine graph.or", &no, &goes_on, &[0]);
    let holds = g.value(format_args!("graph.extract {any}[] : {}", any.ty()));
    g.line(format_args!("scan.yield {holds} : i1"));
    let test = std::mem::take(&mut g.text);

    let goes_on = g.compare("gt", &states[0], &zero);
    let (fewer, moved) = (g.apply("sub", &[&states[0], &one]), step(g, &states[1]));
    let mask = g.broadcast(&goes_on, &states[1].shape, &[0]);
    let kept = if g.one_in(5) { moved } else { g.select(&mask, &moved, &states[1]) };
    let next = [g.select(&goes_on, &fewer, &states[0]), kept];
    g.line(format_args!("scan.yield {}", typed(&next)));
    let body = std::mem::replace(&mut g.text, outer);
    let head = format!("{} = scan.while state({})", Separated(&results), bindings(&tested, &starts));
    g.line(format_args!("{head} {{\n{test}}} do({}) {{\n{body}}}", Separated(&states)));
    results[1..].to_vec()
}
