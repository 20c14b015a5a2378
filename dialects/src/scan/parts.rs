//! A scan taken apart by role, for rewrites to read, edit and put back.

use terrace_core::{Affine, Body, Builder, Dim, Value};

use super::{Access, Accesses, Next, Scan};

/// A tensor that a scan reads row by row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sequence {
    /// The tensor.
    pub source: Value,
    /// Its direction and taps.
    pub access: Access,
    /// The body's argument for each tap.
    pub rows: Vec<Value>,
}

/// A value that a scan carries from step to step.
#[derive(Clone, Debug)]
pub struct State {
    /// What it starts as.
    pub initial: Value,
    /// Its taps.
    pub access: Access,
    /// The body's argument for each tap.
    pub previous: Vec<Value>,
    /// What a step makes of it.
    pub next: Value,
    /// The scan's result.
    pub result: Value,
}

/// A tensor that a scan writes row by row.
#[derive(Clone, Debug)]
pub struct Trace {
    /// What a step emits.
    pub row: Value,
    /// The sizes of a row, from values outside the scan.
    pub row_shape: Vec<Affine>,
    /// Whether the first step's row is the last.
    pub backward: bool,
    /// The scan's result.
    pub result: Value,
}

/// All the operands, arguments and results of a scan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parts {
    /// The number of steps, or the most if it may stop.
    pub steps: Option<Affine>,
    /// The body's argument that counts the steps from zero.
    pub step: Value,
    /// Its sequences.
    pub sequences: Vec<Sequence>,
    /// Its states.
    pub states: Vec<State>,
    /// Its traces.
    pub traces: Vec<Trace>,
    /// Whether a step is the last.
    pub stop: Option<Value>,
}

impl Scan {
    /// Takes it apart.
    pub fn parts(self, body: &Body) -> Parts {
        let next = self.next(body);
        let (&step, arguments) = body.arguments(self.region(body)).split_first().expect("the op was verified");
        let mut arguments = arguments.iter().copied();
        let mut take = |access: &Access| arguments.by_ref().take(access.arity()).collect();
        let (states, rows) = (next.states(body), next.rows(body));
        let (state_results, trace_results) = body.results(self.op()).split_at(states.len());
        let mut dynamic_sizes = self.row_sizes(body).into_iter().map(Affine::from);
        let mut size = |size: &Dim| size.get().map(Affine::from).or_else(|| dynamic_sizes.next()).unwrap_or_default();
        Parts {
            steps: self.steps(body).pop(),
            step,
            sequences: (self.sequences(body).into_iter().zip(self.sequence_access(body).0))
                .map(|(source, access)| Sequence { source, rows: take(&access), access })
                .collect(),
            states: (self
                .initial(body)
                .into_iter()
                .zip(self.state_access(body).0)
                .zip(states.into_iter().zip(state_results)))
            .map(|((initial, access), (next, &result))| State {
                initial,
                previous: take(&access),
                access,
                next,
                result,
            })
            .collect(),
            traces: (rows.into_iter().zip(self.trace_access(body).0).zip(trace_results))
                .map(|((row, access), &result)| {
                    let row_shape = body.ty(row).shape().iter().map(&mut size).collect();
                    Trace { row, row_shape, backward: access.backward, result }
                })
                .collect(),
            stop: next.stop(body),
        }
    }

    /// Makes these its parts. The arguments and results of any that are left out must end up unused.
    pub fn set_parts(self, body: &mut Body, parts: &Parts) {
        let Parts { steps, step, sequences, states, traces, stop } = parts;
        let (block, next) = (self.region(body), self.next(body).op());
        let b = &mut Builder::before(body, self);
        let dynamic_sizes =
            traces.iter().flat_map(|trace| &trace.row_shape).filter(|size| size.as_constant().is_none());
        let row_sizes: Vec<_> = dynamic_sizes.map(|size| crate::index::value(b, size)).collect();
        let scan = Self::state(
            &sequences.iter().map(|sequence| sequence.source).collect::<Vec<_>>(),
            &states.iter().map(|state| state.initial).collect::<Vec<_>>(),
            &row_sizes,
            steps.as_slice(),
            Accesses(sequences.iter().map(|sequence| sequence.access.clone()).collect()),
            Accesses(states.iter().map(|state| state.access.clone()).collect()),
            Accesses(traces.iter().map(|trace| Access { backward: trace.backward, taps: Vec::new() }).collect()),
            block,
        );
        body.mutate(self.op(), scan.with_attributes(body.extra_attributes(self.op())));

        let rows = sequences.iter().flat_map(|sequence| &sequence.rows);
        let arguments = std::iter::once(step).chain(rows).chain(states.iter().flat_map(|state| &state.previous));
        body.set_arguments(block, &arguments.copied().collect::<Vec<_>>());
        let results = states.iter().map(|state| state.result).chain(traces.iter().map(|trace| trace.result));
        body.set_results(self.op(), &results.collect::<Vec<_>>());
        let next_states: Vec<_> = states.iter().map(|state| state.next).collect();
        body.mutate(next, Next::state(&next_states, &traces.iter().map(|trace| trace.row).collect::<Vec<_>>(), *stop));
    }
}
