//! Structured ops: an iteration space and a scalar body, which reads and writes through index expressions.
//!
//! The body takes one index for each dimension of the space. Some dimensions may be *reduced*: the body then yields a
//! term for each initial value, and a combiner accumulates the terms over those dimensions, in index order. Unless
//! the op is `ordered`, the terms of a sum or product may be regrouped. Points are otherwise independent.

use terrace_core::op::constraint::{INDEX, MEMREF, SCALAR, TENSOR};
use terrace_core::text::{Parser, Printer};
use terrace_core::{
    Affine, Behavior, Block, Body, Builder, Context, Datum, Machine, Op, OpState, Result, Scalar, Tensor, Traits, Type,
    Value, ensure, for_each_index, ops,
};

use crate::graph::{Yield, one, one_type};
use crate::shape::{Size, check_dimensions, other_dimensions, pick, resized_type, tensor_type};

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("structured", "Iteration spaces with scalar bodies: what fusion makes");
    context.add_ops(OPS);
}

ops! {
    /// Computes tensors. The first results are the reductions, which have the dimensions that are not reduced.
    /// Each further value that the body yields gives a result with all the dimensions.
    Generate("structured.generate") {
        operands { inits: many(SCALAR) }
        indices { sizes }
        attributes { reduced: Vec<usize>, ordered: bool }
        regions { region: one, combiners: many }
        infers { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
        syntax "(%i < n, reduce %j < m) ordered from(%init) -> (types) { ... } combine ..."
    }

    /// The same on buffers. The body stores what it computes, and each reduction is written `into` a buffer.
    /// A point may read memory that the op writes only where that point itself writes.
    Nest("structured.nest") {
        operands { inits: many(SCALAR), outputs: many(MEMREF) }
        indices { sizes }
        attributes { reduced: Vec<usize>, ordered: bool }
        regions { region: one, combiners: many }
        traits { REPEATS }
        syntax "(%i < n, reduce %j < m) ordered from(%init) into(%buffer) { ... } combine ..."
    }

    /// A tensor with unspecified elements, to be filled in by updates.
    Empty("structured.empty") {
        indices { sizes }
        results { result: one(TENSOR) }
        traits { ALLOCATES, SIZED }
        syntax "$sizes$attrs : $type(result)"
    }

    /// A tensor with another number of rows. It starts with those of the input, and any others are unspecified.
    Resize("structured.resize") {
        operands { input: one(TENSOR), rows: one(INDEX) }
        infers { result: one(TENSOR) }
        traits { ALLOCATES }
        syntax "$input to $rows$attrs : $type(input)"
    }
}

/// What [`Generate`] and [`Nest`] have in common.
#[derive(Clone, Debug)]
pub struct Space {
    /// The size of each dimension.
    pub sizes: Vec<Affine>,
    /// The reduced dimensions, in increasing order.
    pub reduced: Vec<usize>,
    /// Whether the terms of every reduction must be combined in index order.
    pub ordered: bool,
    /// The initial value of each reduction.
    pub inits: Vec<Value>,
    /// The body.
    pub region: Block,
    /// The combiner, if there are reductions.
    pub combiner: Option<Block>,
}

/// Gives an op the accessor for its [`Space`].
macro_rules! space_accessor {
    ($($op:ty),*) => {$(
        impl $op {
            /// Its iteration space, body and reductions.
            pub fn space(self, body: &Body) -> Space {
                Space {
                    sizes: self.sizes(body),
                    reduced: self.reduced(body),
                    ordered: self.ordered(body),
                    inits: self.inits(body),
                    region: self.region(body),
                    combiner: self.combiners(body).first().copied(),
                }
            }
        }
    )*};
}

space_accessor!(Generate, Nest);

impl Space {
    /// A space without reductions.
    pub fn parallel(sizes: Vec<Affine>, region: Block) -> Self {
        Self { sizes, reduced: Vec::new(), ordered: false, inits: Vec::new(), region, combiner: None }
    }

    /// The dimensions that are not reduced.
    pub fn kept(&self) -> Vec<usize> {
        other_dimensions(&self.reduced, self.sizes.len())
    }

    /// The contents of the op that computes it on tensors.
    pub fn generate(&self) -> OpState {
        Generate::state(
            &self.inits,
            &self.sizes,
            self.reduced.clone(),
            self.ordered,
            self.region,
            self.combiner.as_slice(),
        )
    }

    /// The contents of the op that computes it on buffers.
    pub fn nest(&self, outputs: &[Value]) -> OpState {
        Nest::state(
            &self.inits,
            outputs,
            &self.sizes,
            self.reduced.clone(),
            self.ordered,
            self.region,
            self.combiner.as_slice(),
        )
    }

    /// Checks it, and returns the type of each tensor that it computes.
    fn tensor_types(&self, body: &Body, op: Op) -> Result<Vec<Type>> {
        check_dimensions(&self.reduced, self.sizes.len())?;
        ensure!(self.reduced.is_sorted(), "the reduced dimensions must increase");
        ensure!(
            body.types(body.arguments(self.region)) == vec![Type::index(); self.sizes.len()],
            "the body takes one index for each dimension"
        );
        ensure!(
            body.last(self.region).is_some_and(|last| body.is::<Yield>(last)),
            "the body must end in `graph.yield`"
        );
        let (yielded, inits) = (body.types(body.yielded(self.region)), body.types(&self.inits));
        ensure!(yielded.starts_with(&inits), "the body must yield a term for each initial value");
        ensure!(
            body.blocks(op).len() == 1 + usize::from(!inits.is_empty()),
            "there is one combiner exactly if there are initial values"
        );
        ensure!(self.reduced.is_empty() || !inits.is_empty(), "a reduced dimension needs an initial value");
        let kept = pick(&self.sizes, &self.kept());
        Ok(yielded
            .iter()
            .enumerate()
            .map(|(i, &ty)| tensor_type(if i < inits.len() { &kept } else { &self.sizes }, ty))
            .collect())
    }

    fn verify(&self, body: &Body, op: Op) -> Result<()> {
        let makes_array = |&nested: &Op| body.results(nested).iter().any(|&result| !body.ty(result).is_scalar());
        let is_on_tensors = body.is::<Generate>(op);
        if let Some(nested) = body.nested(op).into_iter().find(|nested| is_on_tensors && makes_array(nested)) {
            return Err(body.error(nested, "the body of a structured op computes scalars only"));
        }
        // Where a combiner on tensors extracts an element, one on buffers loads it.
        let allowed = if is_on_tensors { Traits::empty() } else { Traits::READS };
        self.combiner
            .map_or(Ok(()), |combiner| Yield::verify_combiner(body, combiner, &body.types(&self.inits), allowed))
    }

    fn evaluate(&self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Tensor>> {
        let (shape, kept) = (machine.indices(&self.sizes), self.kept());
        let reductions = self.inits.iter().map(|&init| Tensor::splat(machine.get(init).scalar(), &pick(&shape, &kept)));
        let mut reductions = reductions.collect::<Result<Vec<_>>>()?;
        let others = body.yielded(self.region)[self.inits.len()..]
            .iter()
            .map(|&value| Tensor::zeros(body.ty(value).element(), &shape));
        let mut others = others.collect::<Result<Vec<_>>>()?;
        for_each_index(&shape, |index| {
            let mut terms = machine.run(self.region, index.iter().map(|&i| Scalar::index(i).into()).collect())?;
            for (tensor, value) in others.iter_mut().zip(terms.split_off(reductions.len())) {
                tensor.set(index, value.scalar())?;
            }
            let Some(combiner) = self.combiner else { return Ok(()) };
            let index = pick(index, &kept);
            let accumulated =
                reductions.iter().map(|tensor| tensor.at(&index).map(Datum::from)).collect::<Result<Vec<_>>>()?;
            let combined = machine.run(combiner, [accumulated, terms].concat())?;
            reductions.iter_mut().zip(combined).try_for_each(|(tensor, value)| tensor.set(&index, value.scalar()))
        })?;
        Ok([reductions, others].concat())
    }

    /// Takes the text of either op. `between` takes what stands between the initial values and the body.
    fn parse<T>(parser: &mut Parser, between: impl FnOnce(&mut Parser) -> Result<T>) -> Result<(Self, T)> {
        let (mut sizes, mut reduced) = (Vec::new(), Vec::new());
        let indices = parser.list("(", ")", |parser| {
            if parser.eat("reduce") {
                reduced.push(sizes.len());
            }
            let index = parser.binding()?;
            parser.expect("<")?;
            sizes.push(parser.affine()?);
            Ok((index, Type::index()))
        })?;
        let (ordered, inits) = (parser.eat("ordered"), parse_operands(parser, "from")?);
        let (rest, region) = (between(parser)?, parser.region(indices)?);
        let combiner =
            if inits.is_empty() { None } else { Some(Yield::parse_combiner(parser, inits.first().copied())?) };
        Ok((Self { sizes, reduced, ordered, inits, region, combiner }, rest))
    }

    fn print(&self, printer: &mut Printer, op: Op, between: impl FnOnce(&mut Printer)) {
        printer.text(" (");
        printer.separated(printer.body().arguments(self.region).iter().enumerate(), |printer, (d, &index)| {
            printer.text(if self.reduced.contains(&d) { "reduce " } else { "" });
            printer.value(index);
            printer.text(" < ");
            printer.affine(&self.sizes[d]);
        });
        printer.text(if self.ordered { ") ordered" } else { ")" });
        print_operands(printer, "from", &self.inits);
        between(printer);
        printer.keyword_attributes(op);
        printer.space();
        printer.region(self.region);
        self.combiner.into_iter().for_each(|combiner| Yield::print_combiner(printer, combiner));
    }
}

fn parse_operands(parser: &mut Parser, keyword: &str) -> Result<Vec<Value>> {
    if parser.eat(keyword) { parser.list("(", ")", Parser::operand) } else { Ok(Vec::new()) }
}

fn print_operands(printer: &mut Printer, keyword: &str, values: &[Value]) {
    if !values.is_empty() {
        printer.text(format_args!(" {keyword}("));
        printer.values(values);
        printer.text(")");
    }
}

impl Behavior for Generate {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        self.space(body).tensor_types(body, self.op()).map(Some)
    }

    fn verify(self, body: &Body) -> Result<()> {
        ensure!(body.is_pure(self.op()), "the body of `structured.generate` has no effects");
        self.space(body).verify(body, self.op())
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        let mut space = self.space(b);
        let dimension = if b.position(result) < space.inits.len() { space.kept()[dimension] } else { dimension };
        Size::Is(space.sizes.swap_remove(dimension))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        Ok(self.space(body).evaluate(body, machine)?.into_iter().map(Datum::from).collect())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let (space, (types, extra)) = Space::parse(parser, |parser| {
            parser.expect("->")?;
            Ok((parser.result_types()?, parser.keyword_dictionary()?))
        })?;
        Ok(space.generate().with_results(types).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        self.space(body).print(printer, self.op(), |printer| {
            printer.text(" -> ");
            printer.result_types(&body.types(&self.results(body)));
        });
    }
}

impl Behavior for Nest {
    fn verify(self, body: &Body) -> Result<()> {
        let (space, outputs) = (self.space(body), body.types(&self.outputs(body)));
        let computed = space.tensor_types(body, self.op())?;
        ensure!(
            computed.len() == space.inits.len() && outputs.len() == computed.len(),
            "each reduction needs one term and one buffer"
        );
        for (output, computed) in outputs.into_iter().zip(computed) {
            ensure!(
                output.shape_may_equal(computed) && output.element() == computed.element(),
                "{output} cannot hold {computed}"
            );
        }
        space.verify(body, self.op())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        for (tensor, output) in self.space(body).evaluate(body, machine)?.iter().zip(self.outputs(body)) {
            for_each_index(tensor.shape(), |index| machine.get(output).buffer().store(index, tensor.at(index)?))?;
        }
        Ok(Vec::new())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let (space, (outputs, extra)) =
            Space::parse(parser, |parser| Ok((parse_operands(parser, "into")?, parser.keyword_dictionary()?)))?;
        Ok(space.nest(&outputs).with_attributes(&extra))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        self.space(body).print(printer, self.op(), |printer| print_operands(printer, "into", &self.outputs(body)));
    }
}

impl Empty {
    /// A tensor of these sizes and elements.
    pub fn of(b: &mut Builder, sizes: &[Affine], element: terrace_core::Element) -> Value {
        Self::build(b, sizes, tensor_type(sizes, element.into()))
    }
}

impl Behavior for Empty {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(tensor_type(&self.sizes(body), body.ty(self.result(body))))
    }

    /// All bits are set, so that an element which is read before it is written changes a result.
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let poison = Scalar::from_bits(body.ty(self.result(body)).element(), u64::MAX);
        one(Tensor::splat(poison, &machine.indices(&self.sizes(body)))?)
    }
}

impl Behavior for Resize {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(resized_type(body.ty(self.input(body)))?)
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        if dimension == 0 { Size::Is(self.rows(b).into()) } else { Size::SameAs(self.input(b), dimension) }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let input = machine.get(self.input(body)).tensor().clone();
        let shape = [&[machine.get(self.rows(body)).int()], &input.shape()[1..]].concat();
        let poison = Scalar::from_bits(input.element(), u64::MAX);
        let element = |index: &[i64]| if index[0] < input.shape()[0] { input.at(index) } else { Ok(poison) };
        one(Tensor::from_fn(input.element(), &shape, element)?)
    }
}
