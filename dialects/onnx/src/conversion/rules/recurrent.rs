//! Recurrent layers. Each direction is a scan, before which the inputs of all its steps are projected at once.

use terrace_core::Attribute;

use super::activations::Activation;
use super::indexing::sequence_lengths;
use super::prelude::*;

operators! {
    "GRU-7(X, W, R, B?, sequence_lens?, initial_h?) activation_alpha activation_beta activations clip direction \
        hidden_size layout linear_before_reset" in f32 => |n, b| layer(n, b, &GRU),
    "LSTM-7(X, W, R, B?, sequence_lens?, initial_h?, initial_c?, P?) activation_alpha activation_beta activations clip \
        direction hidden_size input_forget layout" in f32 => |n, b| layer(n, b, &LSTM),
    "RNN-7(X, W, R, B?, sequence_lens?, initial_h?) activation_alpha activation_beta activations clip direction \
        hidden_size layout" in f32 => |n, b| layer(n, b, &RNN),
}

/// A kind of layer.
struct Cell {
    gates: i64,
    states: usize,
    activations: &'static [&'static str],
    step: Advance,
}

/// The next states, from the projected input and the previous states. The first state is the output.
type Advance = fn(&mut Builder, &Parameters, Value, &[Value]) -> Result<Vec<Value>>;

const RNN: Cell = Cell { gates: 1, states: 1, activations: &["Tanh"], step: rnn_step };
const GRU: Cell = Cell { gates: 3, states: 1, activations: &["Sigmoid", "Tanh"], step: gru_step };
const LSTM: Cell = Cell { gates: 4, states: 2, activations: &["Sigmoid", "Tanh", "Tanh"], step: lstm_step };

/// What the steps of one direction use.
struct Parameters<'p> {
    node: &'p Node<'p>,
    hidden: Affine,
    recurrence: Value,
    recurrence_bias: Value,
    peepholes: Option<Value>,
    activations: &'p [Activation],
    clip: Option<f64>,
}

impl Parameters<'_> {
    fn activate<'f>(&self, which: usize, x: Term<'f>) -> Term<'f> {
        self.activations[which].of(self.clip.map_or(x, |clip| x.max(-clip).min(clip)))
    }

    /// The parts of a tensor's last dimension that belong to the first `N` gates.
    fn gates<const N: usize>(&self, b: &mut Builder, all: Value) -> Result<[Value; N]> {
        let (last, mut gates) = (b.ty(all).rank() - 1, [all; N]);
        for (position, gate) in (0..).zip(&mut gates) {
            *gate = narrow(b, all, last, self.hidden.clone() * position, &self.hidden)?;
        }
        Ok(gates)
    }

    /// What a state adds to `count` gates from `first` on.
    fn project(&self, b: &mut Builder, state: Value, first: i64, count: i64) -> Result<Value> {
        let [start, count] = [first, count].map(|gates| self.hidden.clone() * gates);
        let (weights, bias) =
            (rows(b, self.recurrence, &start, &count)?, rows(b, self.recurrence_bias, &start, &count)?);
        affine(b, state, weights, bias)
    }
}

fn affine(b: &mut Builder, x: Value, weights: Value, bias: Value) -> Result<Value> {
    let product = einsum(b, "...i,gi->...g", &[x, weights])?;
    broadcast::apply(b, Function::Add, &[product, bias])
}

fn rnn_step(b: &mut Builder, p: &Parameters, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let fed_back = p.project(b, states[0], 0, 1)?;
    Ok(vec![map(b, [input, fed_back], |[x, h]| p.activate(0, x + h))?])
}

fn gru_step(b: &mut Builder, p: &Parameters, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let (resets_late, [update, reset, new]) = (p.node.flag("linear_before_reset", false)?, p.gates(b, input)?);
    let fed_back = p.project(b, states[0], 0, if resets_late { 3 } else { 2 })?;
    let [to_update, to_reset] = p.gates(b, fed_back)?;
    let reset = map(b, [reset, to_reset], |[x, h]| p.activate(0, x + h))?;
    let to_new = if resets_late {
        let [_, _, to_new] = p.gates(b, fed_back)?;
        broadcast::apply(b, Function::Mul, &[reset, to_new])?
    } else {
        let kept = broadcast::apply(b, Function::Mul, &[reset, states[0]])?;
        p.project(b, kept, 2, 1)?
    };
    let next = map(b, [update, to_update, new, to_new, states[0]], |[update, to_update, new, to_new, previous]| {
        let update = p.activate(0, update + to_update);
        (1.0 - update) * p.activate(1, new + to_new) + update * previous
    });
    Ok(vec![next?])
}

fn lstm_step(b: &mut Builder, p: &Parameters, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let fed_back = p.project(b, states[0], 0, 4)?;
    let all = broadcast::apply(b, Function::Add, &[input, fed_back])?;
    let ([input, output, forget, new], peepholes) =
        (p.gates(b, all)?, p.peepholes.map(|all| p.gates::<3>(b, all)).transpose()?);
    let gate = |b: &mut Builder, x: Value, which: usize, cell: Value| match peepholes {
        Some(peepholes) => {
            map(b, [x, peepholes[which], cell], |[x, peephole, cell]| p.activate(0, x + peephole * cell))
        }
        None => map(b, [x], |[x]| p.activate(0, x)),
    };
    let input = gate(b, input, 0, states[1])?;
    let forget = if p.node.flag("input_forget", false)? {
        map(b, [input], |[x]| 1.0 - x)
    } else {
        gate(b, forget, 2, states[1])
    }?;
    let cell = map(b, [forget, states[1], input, new], |[forget, cell, input, new]| {
        forget * cell + input * p.activate(1, new)
    })?;
    let output = gate(b, output, 1, cell)?;
    Ok(vec![map(b, [output, cell], |[output, cell]| output * p.activations[2].of(cell))?, cell])
}

/// The activations of all the directions.
fn activations(n: &Node, cell: &Cell, directions: usize) -> Result<Vec<Activation>> {
    let (given, defaults) = (n.strings("activations")?, cell.activations.repeat(directions));
    let names = given.as_ref().map_or(defaults.clone(), |names| names.iter().map(|name| &**name).collect());
    ensure!(names.len() >= defaults.len(), "it needs {} activations", defaults.len());
    let (mut alphas, mut betas) = (n.floats("activation_alpha")?.into_iter(), n.floats("activation_beta")?.into_iter());
    names.into_iter().map(|name| Activation::new(name, &mut alphas, &mut betas)).collect()
}

fn layer(n: &Node, b: &mut Builder, cell: &Cell) -> Result<Vec<Value>> {
    let directions: &[bool] = match n.choice("direction", "forward reverse bidirectional")? {
        "forward" => &[false],
        "reverse" => &[true],
        _ => &[false, true],
    };
    let (batch_axis, count) = (usize::from(!n.strict_flag("layout")?), Affine::from(directions.len() as i64));
    let (x, element) = (move_axis(b, n.input(0)?, batch_axis, 1)?, b.ty(n.input(0)?).element());
    let ([steps, batch, _], [_, _, hidden]) = (dims(b, x)?, dims(b, n.input(2)?)?);
    let hidden = n.optional_int("hidden_size")?.map_or(hidden, Affine::from);
    let (width, [_, _, features]) = (hidden.clone() * cell.gates, dims(b, n.input(1)?)?);

    // One direction's part of an input, or zeros.
    let part = |b: &mut Builder, position: usize, direction: usize, sizes: &[Affine]| {
        let Some(mut whole) = n.optional(position)? else { return zeros(b, element, sizes) };
        if matches!(position, 5 | 6) {
            whole = move_axis(b, whole, batch_axis, 1)?;
        }
        let whole = with_sizes(b, whole, &[std::slice::from_ref(&count), sizes].concat())?;
        let own = rows(b, whole, &(direction as i64).into(), &1.into())?;
        match (b.constant_value(own), constants(sizes)) {
            (Some(Attribute::Dense(weights)), Some(shape)) => weights.reshaped(&shape).map(|own| b.constant(own)),
            _ => reshape(b, own, sizes),
        }
    };
    let lengths = n.optional(4)?.map(|lengths| sequence_lengths(b, lengths, &batch, &steps)).transpose()?;
    let is_running = lengths.map(|lengths| running_steps(b, lengths, [steps.clone(), batch.clone()])).transpose()?;
    let lengths = match lengths {
        Some(lengths) => unsqueeze(b, lengths, 1)?,
        None => size_tensor(b, &steps, Element::I64),
    };
    let (activations, mut outputs) = (activations(n, cell, directions.len())?, vec![Vec::new(); 1 + cell.states]);
    for (direction, &backward) in directions.iter().enumerate() {
        let biases = part(b, 3, direction, &[width.clone() * 2])?;
        let (weights, bias) =
            (part(b, 1, direction, &[width.clone(), features.clone()])?, rows(b, biases, &0.into(), &width)?);
        let parameters = Parameters {
            node: n,
            hidden: hidden.clone(),
            recurrence: part(b, 2, direction, &[width.clone(), hidden.clone()])?,
            recurrence_bias: rows(b, biases, &width, &width)?,
            peepholes: n.has_input(7).then(|| part(b, 7, direction, &[hidden.clone() * 3])).transpose()?,
            activations: &activations[direction * cell.activations.len()..],
            clip: n.optional_float("clip")?,
        };
        let initial =
            (5..5 + cell.states).map(|position| part(b, position, direction, &[batch.clone(), hidden.clone()]));
        let initial = initial.collect::<Result<Vec<_>>>()?;
        let sequences: Vec<_> =
            [affine(b, x, weights, bias)?].into_iter().chain(is_running).map(|it| (it, backward)).collect();
        let mut results = loops::scan(b, &steps, &sequences, &initial, |b, _, rows, previous| {
            let mut states = (cell.step)(b, &parameters, rows[0], previous)?;
            let mut output = states[0];
            if let Some(&is_running) = rows.get(1) {
                output = map(b, [output, is_running], |[output, is_running]| output.unless(!is_running, 0.0))?;
                for (state, &previous) in states.iter_mut().zip(previous) {
                    *state = broadcast::apply(b, Function::Select, &[is_running, *state, previous])?;
                }
            }
            Ok(Step { states, rows: vec![(output, backward)], stop: None })
        })?;
        // An empty sequence ends in zeros, not in its initial states.
        for (position, last) in (5..).zip(&mut results[..cell.states]) {
            if n.has_input(position) {
                *last = map(b, [*last, lengths], |[last, length]| last.unless(length.eq(0), 0.0))?;
            }
        }
        results.rotate_right(1);
        outputs.iter_mut().zip(results).for_each(|(output, result)| output.push(result));
    }
    let outputs = outputs.iter().enumerate().map(|(position, parts)| {
        let direction_axis = usize::from(position == 0);
        let joined = stack(b, parts, direction_axis)?;
        if batch_axis == 0 { move_axis(b, joined, direction_axis + 1, 0) } else { Ok(joined) }
    });
    outputs.collect()
}

/// For each step, a column that tells which sequences are that long.
fn running_steps(b: &mut Builder, lengths: Value, sizes: [Affine; 2]) -> Result<Value> {
    let operands = [iota(b, &sizes, 0, Element::I64)?, lengths];
    let is_running = map(b, operands, |[step, length]| step.lt(length))?;
    unsqueeze(b, is_running, 2)
}
