//! `structured.generate` becomes `linalg.generic`.
//!
//! ```text
//! structured.generate (%i < 8, reduce %j < 4)     %rows = tensor.extract_slice %x[%t, 0] [8, 4] [1, 1]
//!     from(%zero) {                          =>   %zeros = linalg.fill ins(%zero) outs(tensor.empty())
//!   graph.yield %x[%t + %i, %j]                   linalg.generic {(i, j) -> (i, j), (i, j) -> (i)}
//! } combine graph.add                                 ins(%rows) outs(%zeros) { arith.addf }
//! ```
//!
//! A read that no indexing map can express stays in the body, as a `tensor.extract`.

use rustc_hash::FxHashSet;
use terrace_core::text::Separated;
use terrace_core::{Affine, Body, Builder, Element, Op, Type, Value};
use terrace_dialects::graph::{Extract, Slice};
use terrace_dialects::shape::{self, pick};
use terrace_dialects::structured::{Generate, Space};

use super::writer::{Writer, signless};

/// The reads that can be operands. Each is first made to read a slice that has the sizes of the iteration space.
pub(super) fn find_operands(body: &mut Body) -> FxHashSet<Op> {
    let mut operands = FxHashSet::default();
    for generate in body.find::<Generate>() {
        let space = generate.space(body);
        let reads: Vec<Extract> = body.ops(space.region).filter_map(|op| body.cast(op)).collect();
        // In an empty space, an index need not be in range.
        for read in reads.into_iter().filter(|_| space.sizes.iter().all(|size| *size != 0)) {
            operands.extend(fit(&mut Builder::before(body, generate), generate, &space, read).map(|()| read.op()));
        }
    }
    operands
}

fn fit(b: &mut Builder, generate: Generate, space: &Space, read: Extract) -> Option<()> {
    let (point, input, index) = (b.arguments(space.region).to_vec(), read.input(b), read.index(b));
    let is_affine = |&(term, step): &(Value, i64)| match point.contains(&term) {
        true => step > 0,
        false => !b.is_defined_in(term, generate.op()),
    };
    index.iter().flat_map(Affine::terms).all(is_affine).then_some(())?;

    let whole = shape::sizes(b, input);
    let (mut offsets, mut sizes, mut strides, mut fitted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (position, size) in index.into_iter().zip(&whole) {
        let start = position.substitute(|term| if point.contains(&term) { 0.into() } else { term.into() });
        let moving = position - &start;
        let (count, stride, position) = match *moving.terms() {
            [] => (1.into(), 1, moving),
            [(i, step)] => (space.sizes[b.position(i)].clone(), step, i.into()),
            _ => (size.clone() - &start, 1, moving),
        };
        offsets.push(start);
        sizes.push(count);
        strides.push(stride);
        fitted.push(position);
    }
    if sizes != whole || offsets.iter().any(|offset| *offset != 0) {
        let slice = b.try_create(Slice::state(input, &offsets, &sizes, strides, false)).ok()?;
        let slice = b.result(slice);
        b.set_operand(read.op(), 0, slice);
    }
    b.set_index_list(read.op(), 0, &fitted);
    Some(())
}

/// An operand of a `linalg.generic`.
struct Operand {
    name: String,
    ty: Type,
    index: Vec<Affine>,
    /// The argument of the body that gets its element.
    argument: String,
}

impl Writer<'_> {
    pub(super) fn structured(&mut self, op: Op) -> Option<()> {
        let body = self.body;
        let (space, results) = (body.cast::<Generate>(op)?.space(body), body.results(op));
        let point = body.arguments(space.region);
        let (all, kept) = (Vec::from_iter(0..point.len()), space.kept());

        let reads = body.ops(space.region).filter(|read| self.operands.contains(read)).filter_map(|op| body.cast(op));
        let mut inputs: Vec<_> = Vec::from_iter(reads).into_iter().map(|read| self.input(read)).collect();
        // An op takes the bounds of its loops from its operands.
        let is_bounded = |&d: &usize| inputs.iter().any(|input| input.index.contains(&point[d].into()));
        let unbounded: Vec<_> = space.reduced.iter().copied().filter(|d| !is_bounded(d)).collect();
        if !unbounded.is_empty() {
            inputs.push(self.blank(&space, &unbounded, Element::I1));
        }
        let mut outputs = Vec::new();
        for (position, &result) in results.iter().enumerate() {
            let init = space.inits.get(position);
            let mut output = self.blank(&space, if init.is_some() { &kept } else { &all }, body.ty(result).element());
            if let Some(&init) = init {
                let (init, Operand { name, ty, .. }) = (self.name(init), &output);
                output.name =
                    self.value(format!("linalg.fill ins({init} : {}) outs({name} : {ty}) -> {ty}", ty.element()));
            }
            outputs.push(output);
        }

        let work = self.lines(|w| w.point(&space, &outputs));
        let operands = inputs.iter().chain(&outputs);
        let maps = operands.clone().map(|operand| map(body, point.len(), &operand.index));
        let iterators = all.iter().map(|d| if kept.contains(d) { "\"parallel\"" } else { "\"reduction\"" });
        let arguments = operands.map(|operand| format!("{}: {}", operand.argument, operand.ty.element()));
        let text = format!(
            "linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}} {} {} {{\n^point({}):\n{work}}} -> ({})",
            Separated(maps),
            Separated(iterators),
            list("ins", &inputs),
            list("outs", &outputs),
            Separated(arguments),
            self.types(results),
        );
        self.define(results, text)
    }

    /// Writes the body, and then the combiner.
    fn point(&mut self, space: &Space, outputs: &[Operand]) {
        let body = self.body;
        for (d, &i) in body.arguments(space.region).iter().enumerate() {
            if body.users(i).any(|user| !self.operands.contains(&user)) {
                self.define(&[i], format!("linalg.index {d} : index"));
            }
        }
        let mut yielded = self.block(space.region).to_vec();
        if let Some(combiner) = space.combiner {
            let (accumulated, terms) = body.arguments(combiner).split_at(space.inits.len());
            for position in 0..terms.len() {
                self.bind(accumulated[position], outputs[position].argument.clone());
                self.bind(terms[position], self.name(yielded[position]));
            }
            yielded[..terms.len()].copy_from_slice(self.block(combiner));
        }
        self.end("linalg.yield", &yielded);
    }

    fn input(&mut self, read: Extract) -> Operand {
        let (body, input) = (self.body, read.input(self.body));
        let argument = self.bind_new(&[read.result(body)]).remove(0);
        Operand { name: self.name(input), ty: signless(body.ty(input)), index: read.index(body), argument }
    }

    /// An operand without contents, which spans some dimensions of the space.
    fn blank(&mut self, space: &Space, dimensions: &[usize], element: Element) -> Operand {
        let sizes = pick(&space.sizes, dimensions);
        let ty = signless(Type::tensor(sizes.iter().map(Affine::dim), element));
        let index = dimensions.iter().map(|&d| self.body.arguments(space.region)[d].into()).collect();
        Operand { name: self.empty(&sizes, ty), ty, index, argument: self.new_name() }
    }
}

fn map(body: &Body, rank: usize, index: &[Affine]) -> String {
    let expression = |position: &Affine| {
        let terms = position.terms().iter().map(|&(i, step)| format!("d{} * {step} + ", body.position(i)));
        format!("{}{}", String::from_iter(terms), position.constant())
    };
    let dimensions = (0..rank).map(|d| format!("d{d}"));
    format!("affine_map<({}) -> ({})>", Separated(dimensions), Separated(index.iter().map(expression)))
}

fn list(keyword: &str, operands: &[Operand]) -> String {
    let (names, types) = (operands.iter().map(|it| &it.name), operands.iter().map(|it| it.ty));
    if operands.is_empty() { String::new() } else { format!("{keyword}({} : {})", Separated(names), Separated(types)) }
}
