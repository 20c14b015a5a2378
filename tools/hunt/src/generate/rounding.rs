//! Programs whose rounding matters. They are compiled with the default options, and judged by the same program in `f64`.
//!
//! A result with a `hunt.tolerance` must be that close. Any other is a count or a difference that rounding cannot change
//! as long as every copy of a value has the same bits.

use fastrand::Rng;
use terrace_core::text::Separated;
use terrace_core::{Element, Scalar};
use terrace_dialects::shape::{other_dimensions, pick};

use super::{Array, Generator, Size, attention, count, recurrences, tensor_type, typed};

/// A wrong branch at a kink changes a gradient by far more than this.
const GRADIENT_TOLERANCE: f64 = 2e-4;
/// About 80 ULP of `f32`. A plain loop over 2,000 equal terms is further off.
const SUM_TOLERANCE: f64 = 1e-5;

/// A result, and how far off it may be.
pub(super) type Judged = (Array, Option<f64>);

pub(crate) fn program(seed: u64) -> String {
    let mut g = Generator { rng: Rng::with_seed(seed), is_strict: true, ..Generator::default() };
    match g.rng.u8(..14) {
        0 | 1 => {
            let results = long_sum(&mut g);
            g.judged_function("@main", &results, &format!("hunt.seed = {}, hunt.rounding, hunt.long", seed as i64))
        }
        2 | 3 => differentiated(&mut g, seed),
        12.. => {
            let results = attention::program(&mut g);
            g.judged_function("@main", &results, &format!("hunt.seed = {}, hunt.rounding", seed as i64))
        }
        kind @ 8.. => {
            let results = if kind < 10 { recurrences::linear(&mut g) } else { recurrences::batched(&mut g) };
            g.judged_function("@main", &results, &format!("hunt.seed = {}, hunt.rounding", seed as i64))
        }
        kind => {
            let recurrence = Recurrence::new(&mut g);
            let results = if kind < 6 { recurrence.with_backward_loop(&mut g) } else { recurrence.with_twin(&mut g) };
            g.judged_function("@main", &results, &format!("hunt.seed = {}, hunt.rounding", seed as i64))
        }
    }
}

impl Generator {
    /// The text of a function whose results have their tolerances as attributes.
    fn judged_function(&mut self, name: &str, results: &[Judged], attributes: &str) -> String {
        let mark = |tolerance: f64| format!(" {{hunt.tolerance = {tolerance:.9}}}");
        let results = results.iter().map(|(array, tolerance)| (array.clone(), tolerance.map(mark).unwrap_or_default()));
        self.function(name, results.collect(), attributes)
    }

    fn reduce_from(&mut self, start: f64, function: &str, x: &Array, over: &[usize]) -> Array {
        let start = self.constant(Scalar::float(x.element, start));
        self.reduce_by(&format!("combine graph.{function}"), &start, x, over)
    }

    fn reduce_all(&mut self, start: f64, function: &str, x: &Array) -> Array {
        self.reduce_from(start, function, x, &Vec::from_iter(0..x.shape.len()))
    }

    /// 1 where a comparison holds, and 0 elsewhere.
    fn indicator(&mut self, predicate: &str, x: &Array, y: &Array) -> Array {
        let (holds, [one, zero]) = (self.compare(predicate, x, y), [1.0, 0.0].map(|it| self.number_like(x, it)));
        self.select(&holds, &one, &zero)
    }

    /// Writes a scan. `step` takes the rows and the states, and returns the next states and the rows to emit. Returns the
    /// last states and the traces.
    pub(super) fn simple_scan(
        &mut self,
        sources: &[(&Array, &str)],
        starts: &[Array],
        step: impl FnOnce(&mut Self, &[Array], &[Array]) -> (Vec<Array>, Vec<Array>),
    ) -> Vec<Array> {
        let steps = sources[0].0.shape[0];
        let mut head = format!("scan.scan {} to {}", self.name(), self.size_text(steps));
        let mut rows = Vec::new();
        for &(source, direction) in sources {
            let row = Array { name: self.name(), shape: source.shape[1..].to_vec(), ..*source };
            head += &format!(" sequence({row} = {source}{direction} : {})", source.ty());
            rows.push(row);
        }
        let states = Vec::from_iter(starts.iter().map(|start| self.namesake(start)));
        head += &format!(" state({})", super::control::bindings(&states, starts));

        let outer = std::mem::take(&mut self.text);
        let (next, emitted) = step(self, &rows, &states);
        let emit = if emitted.is_empty() { String::new() } else { format!(" emit {}", typed(&emitted)) };
        self.line(format_args!("scan.next {}{emit}", typed(&next)));
        let region = std::mem::replace(&mut self.text, outer);

        let mut results = Vec::from_iter(starts.iter().map(|start| self.namesake(start)));
        for row in emitted {
            let trace = Array { name: self.name(), shape: [&[steps], &row.shape[..]].concat(), ..row };
            head += &self.trace_clause("", &trace);
            results.push(trace);
        }
        self.line(format_args!("{} = {head} {{\n{region}}}", Separated(&results)));
        results
    }
}

/// A sum, running sum, windowed sum or product of thousands of terms that are nearly alike.
fn long_sum(g: &mut Generator) -> Vec<Judged> {
    let element = g.pick(&[Element::F32, Element::F32, Element::F32, Element::F16, Element::BF16]);
    let mut shape = Vec::from_iter((0..g.rng.usize(..3)).map(|_| Size::from(g.pick(&[1, 2, 3, 5, 8, 33]))));
    let most = (if g.one_in(40) { 400_000 } else { 16_000 }) / count(&shape);
    let (long, length) = (g.rng.usize(..=shape.len()), g.rng.i64(most / 2..=most));
    shape.insert(long, (if element == Element::F16 { length.min(10_000) } else { length }).into());
    shape.iter_mut().for_each(|size| size.is_dynamic = g.one_in(3));
    let mut x = g.argument(&shape, element);
    if g.one_in(3) {
        let function = g.pick(&["exp", "tanh", "sqrt"]);
        x = g.apply(function, &[&x]);
    }

    let zero = g.constant(Scalar::float(element, 0.0));
    let sum = match g.rng.u8(..6) {
        0 => {
            let direction = g.pick(&["", " backward"]);
            g.array(format_args!("graph.running_sum {x} from {zero} along {long}{direction} :"), &x, &shape)
        }
        1 => {
            let (mut window, mut sums) = (vec![1; shape.len()], shape.clone());
            sums[long].n = 3;
            window[long] = shape[long].n - 2;
            let (ones, ty) = (vec![1; shape.len()], tensor_type(&sums, element));
            let op =
                format!("graph.reduce_window {x} from {zero} window {window:?} strides {ones:?} dilations {ones:?}");
            Array { name: g.value(format_args!("{op} : {} -> {ty} combine graph.add", x.ty())), shape: sums, ..x }
        }
        2 => {
            let columns = Vec::from_iter(g.rng.choice([2, 9].map(Size::from)).filter(|_| g.rng.bool()));
            let y = g.argument(&[&shape[long..=long], &columns].concat(), element);
            let sums = [pick(&shape, &other_dimensions(&[long], shape.len())), columns].concat();
            let op = format!("graph.contract {x}, {y} batch [] x [] over [{long}] x [0] : ({}, {}) ->", x.ty(), y.ty());
            g.array(op, &x, &sums)
        }
        _ => {
            let over = Vec::from_iter((0..shape.len()).filter(|&d| d == long || g.one_in(3)));
            g.reduce_from(0.0, "add", &x, &over)
        }
    };
    // The terms of a half type are rounded too.
    let tolerance = match element {
        Element::BF16 => 2.0 / 128.0,
        Element::F16 => 2.0 / 1024.0,
        _ => SUM_TOLERANCE,
    };
    vec![(sum, Some(tolerance))]
}

/// What makes a step continuous but not smooth.
#[derive(Clone, Copy)]
enum Kink {
    Max,
    Min,
    Clip,
    Abs,
}

/// What a weight is multiplied by.
#[derive(Clone, Copy)]
enum Factor {
    State,
    Input,
    /// A function of the input.
    Mapped(&'static str),
    /// The mean of the state's elements.
    Mean,
}

/// `h = kink(a * h + b * x + ...)`, which forgets its errors since `|a| < 1`. All the elements of `h` are equal.
struct Recurrence {
    parameters: [Array; 2],
    inputs: Array,
    start: Array,
    /// The weight of the state.
    decay: Array,
    /// Each with whether it is added or subtracted. The first is taken as it is.
    terms: Vec<(&'static str, Array, Factor)>,
    kink: Kink,
}

impl Recurrence {
    fn new(g: &mut Generator) -> Self {
        let element = g.pick(&[Element::F32, Element::F32, Element::F64]);
        let parameters = [(); 2].map(|()| g.argument(&[], element));
        let steps = Size { n: g.pick(&[3, 9, 40, 90]), is_dynamic: g.one_in(4) };
        let inputs = g.argument(&[steps], element);
        let lanes = g.rng.choice([2, 3, 7, 16, 19, 37]).filter(|_| g.rng.bool());
        let shape = Vec::from_iter(lanes.map(|n| Size { n, is_dynamic: g.one_in(5) }));

        let mut weight = |parameter: &Array, divisor: f64| {
            let divisor = g.number_like(parameter, divisor);
            let weight = g.apply("div", &[parameter, &divisor]);
            g.broadcast(&weight, &shape, &[])
        };
        let [decay, gain, small] = [(0, 5.0), (1, 3.0), (1, 70.0)].map(|(n, by)| weight(&parameters[n], by));
        let mut terms = vec![("add", decay.clone(), Factor::State), (g.pick(&["add", "sub"]), gain, Factor::Input)];
        if g.one_in(3) {
            let factor = g.pick(&[Factor::Mean, Factor::Mapped("tanh"), Factor::Mapped("sin")]);
            terms.push((g.pick(&["add", "sub"]), small, factor));
        }
        g.rng.shuffle(&mut terms);
        let (start, kink) = (g.number_like(&decay, 0.375), g.pick(&[Kink::Max, Kink::Min, Kink::Clip, Kink::Abs]));
        Self { parameters, inputs, start, decay, terms, kink }
    }

    /// What goes into the kink.
    fn mixture(&self, g: &mut Generator, state: &Array, input: &Array) -> Array {
        let input = g.broadcast(input, &state.shape, &[]);
        let mut sum: Option<Array> = None;
        for (sign, weight, factor) in &self.terms {
            let factor = match *factor {
                Factor::State => state.clone(),
                Factor::Input => input.clone(),
                Factor::Mapped(function) => g.apply(function, &[&input]),
                Factor::Mean => {
                    let total = g.reduce_all(0.0, "add", state);
                    let elements = g.number_like(&total, count(&state.shape) as f64);
                    let mean = g.apply("div", &[&total, &elements]);
                    g.broadcast(&mean, &state.shape, &[])
                }
            };
            let product = g.apply("mul", &[weight, &factor]);
            sum = Some(sum.map_or(product.clone(), |sum| g.apply(sign, &[&sum, &product])));
        }
        sum.expect("there are terms")
    }

    fn bend(&self, g: &mut Generator, x: &Array) -> Array {
        let [low, high] = [-0.125, 0.75].map(|bound| g.number_like(x, bound));
        match self.kink {
            Kink::Max => g.apply("max", &[x, &low]),
            Kink::Min => g.apply("min", &[&high, x]),
            Kink::Abs => g.apply("abs", &[x]),
            Kink::Clip => {
                let raised = g.apply("max", &[&low, x]);
                g.apply("min", &[&raised, &high])
            }
        }
    }

    /// The trace of the states after each step, and of whatever else `emit` gives for a state, its mixture and the next.
    fn run(&self, g: &mut Generator, emit: impl FnOnce(&mut Generator, [&Array; 3]) -> Vec<Array>) -> Vec<Array> {
        let results = g.simple_scan(&[(&self.inputs, "")], std::slice::from_ref(&self.start), |g, rows, states| {
            let mixture = self.mixture(g, &states[0], &rows[0]);
            let next = self.bend(g, &mixture);
            let others = emit(g, [&states[0], &mixture, &next]);
            (vec![next.clone()], [vec![next], others].concat())
        });
        results[1..].to_vec()
    }

    /// A gradient as JAX and PyTensor write it: the forward loop notes where the mixture came through unchanged.
    fn with_backward_loop(&self, g: &mut Generator) -> Vec<Judged> {
        let traces = self.run(g, |g, [state, mixture, next]| {
            let predicate = if matches!(self.kink, Kink::Max | Kink::Abs) { g.pick(&["eq", "ge"]) } else { "eq" };
            let mut share = g.indicator(predicate, mixture, next);
            if !g.one_in(3) {
                let (is_tie, one) = (g.indicator("eq", next, state), g.number_like(next, 1.0));
                let winners = g.apply("add", &[&is_tie, &one]);
                share = g.apply("div", &[&share, &winners]);
            }
            vec![state.clone(), share]
        });
        let (zero, sources) = (g.number_like(&self.start, 0.0), [&traces[0], &traces[1], &traces[2], &self.inputs]);
        let sums = g.simple_scan(&sources.map(|it| (it, " backward")), &[zero.clone(), zero], |g, rows, states| {
            let ([next, state, share, input], [carried, sum]) = (rows, states) else { unreachable!("it is as given") };
            let (total, input) = (g.apply("add", &[carried, next]), g.broadcast(input, &state.shape, &[]));
            let (passed, slope) = (g.apply("mul", &[&total, share]), g.apply("sub", &[state, &input]));
            let term = g.apply("mul", &[&passed, &slope]);
            (vec![g.apply("mul", &[&passed, &self.decay]), g.apply("add", &[sum, &term])], Vec::new())
        });
        vec![(sums[1].clone(), Some(GRADIENT_TOLERANCE)), (spread(g, &sums[1]), None)]
    }

    /// Computes each step again in a later loop, as a checkpoint does, and counts those that come out the same.
    fn with_twin(mut self, g: &mut Generator) -> Vec<Judged> {
        // The terms of a sum may be grouped otherwise in each place.
        self.terms.retain(|(_, _, factor)| !matches!(factor, Factor::Mean));
        let traces = self.run(g, |_, [state, ..]| vec![state.clone()]);
        let (direction, zero) = (g.pick(&["", " backward"]), g.number_like(&self.start, 0.0));
        let sources = [&traces[0], &traces[1], &self.inputs].map(|source| (source, direction));
        let counts = g.simple_scan(&sources, &[zero], |g, rows, counts| {
            let state = if g.rng.bool() { g.apply("barrier", &[&rows[1]]) } else { rows[1].clone() };
            let mixture = self.mixture(g, &state, &rows[2]);
            let twin = self.bend(g, &mixture);
            let is_same = g.indicator("eq", &twin, &rows[0]);
            (vec![g.apply("add", &[&counts[0], &is_same])], Vec::new())
        });
        vec![(counts[0].clone(), None), (traces[0].clone(), Some(GRADIENT_TOLERANCE))]
    }
}

/// How far apart the elements of a tensor are.
fn spread(g: &mut Generator, x: &Array) -> Array {
    let (greatest, least) = (g.reduce_all(-1e9, "max", x), g.reduce_all(1e9, "min", x));
    g.apply("sub", &[&greatest, &least])
}

/// A program that asks for the gradient of a recurrence.
fn differentiated(g: &mut Generator, seed: u64) -> String {
    let recurrence = Recurrence::new(g);
    let states = recurrence.run(g, |_, _| Vec::new()).remove(0);
    let squares = g.apply("mul", &[&states, &states]);
    let loss = g.reduce_all(0.0, "add", &squares);
    let callee = g.judged_function("private @loss", &[(loss.clone(), None)], "");

    let [first, second] = &recurrence.parameters;
    let results = [&loss, first, second, &recurrence.inputs].map(|like| g.namesake(like));
    let declared = g.parameters.iter().filter_map(|parameter| parameter.split(" {").next()?.split_once(": "));
    let (names, types): (Vec<_>, Vec<_>) = declared.unzip();
    let signature = format!("({}) -> ({})", Separated(types), Separated(results.iter().map(Array::ty)));
    let request = format!("autodiff.reverse @loss({}) wrt [0, 1, 2]", Separated(names));
    let checkpoint = g.pick(&["", "", " checkpoint"]);
    g.line(format_args!("{} = {request}{checkpoint} : {signature}", Separated(&results)));
    let judged = results.map(|result| (result, Some(GRADIENT_TOLERANCE)));
    callee + &g.judged_function("@main", &judged, &format!("hunt.seed = {}, hunt.rounding", seed as i64))
}
