//! Ops that apply a region to elements, each of which is a tensor of rank 0.

use terrace_core::op::AttributeValue;
use terrace_core::op::constraint::TENSOR;
use terrace_core::text::{Parser, Printer};
use terrace_core::{Behavior, Block, Body, Builder, Element, Op, OpState, Result, Type, Value, ensure, ops};
use terrace_dialects::shape::{check_dimensions, check_rank, check_steps};

use super::syntax::{expect_all, parse_tail, print_tail};
use super::{Padding, RANK_ZERO, Return, rank_zero};

ops! {
    /// Combines the elements along some dimensions. The operands are the inputs, then as many initial values.
    Reduce("stablehlo.reduce") {
        operands { operands: many(TENSOR) }
        attributes { dimensions: Vec<usize> }
        regions { reducer: one }
        results { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
        syntax "(%input init: %start) applies stablehlo.add across dimensions = [0] : signature"
    }

    /// Combines the elements of each window. The operands are the inputs, then as many initial values, which also
    /// serve as padding.
    ReduceWindow("stablehlo.reduce_window") {
        operands { operands: many(TENSOR) }
        attributes {
            window_dimensions: Vec<i64>,
            window_strides: Option<Vec<i64>>,
            base_dilations: Option<Vec<i64>>,
            window_dilations: Option<Vec<i64>>,
            padding: Option<Padding>,
        }
        regions { reducer: one }
        results { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
    }

    /// Selects one element in each window of the operand, and combines the window's element of `source` into that
    /// place of the result. This is the derivative of pooling.
    SelectAndScatter("stablehlo.select_and_scatter") {
        operands { operand: one(TENSOR), source: one(TENSOR), init_value: one(RANK_ZERO) }
        attributes { window_dimensions: Option<Vec<i64>>, window_strides: Option<Vec<i64>>, padding: Option<Padding> }
        regions { select: one, scatter: one }
        results { result: one(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
    }

    /// Sorts tensors together along a dimension, by default the last. The comparator takes two elements of the first
    /// input, then two of the next, and so on. It is always stable.
    Sort("stablehlo.sort") {
        operands { inputs: many(TENSOR) }
        attributes { dimension: Option<i64> }
        regions { comparator: one }
        results { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
    }

    /// Applies a region to the elements at each position.
    Map("stablehlo.map") {
        operands { inputs: many(TENSOR) }
        attributes { dimensions: Vec<usize> }
        regions { computation: one }
        results { result: one(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
    }
}

fn element_types(body: &Body, tensors: &[Value]) -> Vec<Type> {
    tensors.iter().map(|&tensor| rank_zero(body.ty(tensor).element())).collect()
}

/// Checks that a block combines two elements of each of an op's results.
pub(super) fn verify_combiner(body: &Body, op: Op, block: Block) -> Result<()> {
    let elements = element_types(body, body.results(op));
    Return::verify_block(body, block, &elements.repeat(2), &elements)
}

/// Checks the operands and the region of a reduction, and returns the rank of its inputs.
fn verify_reduction(body: &Body, op: Op) -> Result<usize> {
    let (operands, count) = (body.types(body.operands(op)), body.results(op).len());
    ensure!(count > 0 && operands.len() == 2 * count, "there must be an input and an initial value for each result");
    for (input, init) in operands.iter().zip(&operands[count..]) {
        ensure!(input.shape_may_equal(operands[0]), "the inputs differ in shape: {} and {input}", operands[0]);
        ensure!(init.rank() == 0, "an initial value must have rank 0, unlike {init}");
    }
    verify_combiner(body, op, body.blocks(op)[0]).map(|()| operands[0].rank())
}

/// Checks that the lists which describe a window, where they are given, cover `rank` dimensions.
pub(super) fn verify_window<const N: usize>(
    steps: [(&str, Option<Vec<i64>>); N],
    padding: Option<Padding>,
    rank: usize,
) -> Result<()> {
    ensure!(padding.is_none_or(|padding| padding.rank() == rank), "there must be {rank} pairs of padding");
    steps.into_iter().try_for_each(|(name, steps)| steps.map_or(Ok(()), |steps| check_steps(name, &steps, rank)))
}

impl Reduce {
    /// The op that the reducer does nothing but apply, if the short form can say so.
    fn applied_op(self, body: &Body) -> Option<Op> {
        let (block, operands) = (self.reducer(body), self.operands(body));
        let op = body.first(block).filter(|&op| body.next(op) == body.last(block))?;
        let is_plain = body.info(op).attributes.is_empty() && body.extra_attributes(op).is_empty();
        let is_direct = body.operands(op) == body.arguments(block) && body.results(op) == body.yielded(block);
        let keeps_type = element_types(body, &operands[..operands.len() / 2]) == body.types(body.results(op));
        (is_plain && is_direct && keeps_type && operands.len() == 2 && body.blocks(op).is_empty()).then_some(op)
    }

    /// Takes the name of an op, and makes the reducer that applies it to elements of `input`.
    fn parse_applied(parser: &mut Parser, input: Value) -> Result<Block> {
        let (location, context) = (parser.location(), parser.body().context().clone());
        let element = parser.body().ty(input).try_element();
        let Some((info, element)) = context.op(parser.peek(0)).zip(element) else {
            return Err(parser.expected("an op to apply to a tensor's elements"));
        };
        parser.word()?;
        let (body, mut state) = (parser.body(), OpState::new(info));
        let block = body.new_block(&[rank_zero(element); 2]);
        state.set_all_operands(body.arguments(block))?;
        let b = &mut Builder::at_end(body, block, location);
        let op = b.create(state.with_results([rank_zero(element)]));
        let combined = b.result(op);
        Return::build(b, &[combined]);
        Ok(block)
    }

    /// Takes `reducer(%a: type, %b: type) ... { ... }`, which names the two arguments for each input together.
    fn parse_reducer(parser: &mut Parser) -> Result<Block> {
        parser.expect("reducer")?;
        let (mut accumulated, mut new) = (Vec::new(), Vec::new());
        while parser.eat("(") {
            accumulated.push(parser.typed_binding()?);
            parser.expect(",")?;
            new.push(parser.typed_binding()?);
            parser.expect(")")?;
        }
        parser.region([accumulated, new].concat())
    }
}

impl Behavior for Reduce {
    fn verify(self, body: &Body) -> Result<()> {
        check_dimensions(&self.dimensions(body), verify_reduction(body, self.op())?)
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let pairs = parser.separated(|parser| {
            parser.expect("(")?;
            let input = parser.operand()?;
            expect_all(parser, &["init", ":"])?;
            let init = parser.operand()?;
            parser.expect(")").map(|()| (input, init))
        })?;
        let (inputs, inits): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let applied = if parser.eat("applies") { Some(Self::parse_applied(parser, inputs[0])?) } else { None };
        expect_all(parser, &["across", "dimensions", "="])?;
        let mut state = OpState::new(Self::INFO);
        state.set_operands(0, &[inputs, inits].concat());
        state.set_slot(0, Vec::<usize>::parse(parser)?.into_attribute());
        let mut state = parse_tail(parser, state)?;
        state.push_blocks(&[applied.map_or_else(|| Self::parse_reducer(parser), Ok)?]);
        Ok(state)
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let (operands, count, applied) = (self.operands(body), self.results(body).len(), self.applied_op(body));
        printer.separated(operands.iter().zip(&operands[count..]), |printer, (&input, &init)| {
            printer.text("(");
            printer.value(input);
            printer.text(" init: ");
            printer.value(init);
            printer.text(")");
        });
        if let Some(op) = applied {
            printer.text(format_args!(" applies {}", body.name(op)));
        }
        printer.text(format_args!(" across dimensions = {:?}", self.dimensions(body)));
        print_tail(printer, self.op(), &["dimensions"]);
        if applied.is_none() {
            let arguments = body.arguments(self.reducer(body));
            printer.continuation();
            printer.text("reducer");
            for (&accumulated, &new) in arguments.iter().zip(&arguments[count..]) {
                printer.typed_bindings(&[accumulated, new]);
                printer.text(" ");
            }
            printer.region(self.reducer(body));
        }
    }
}

impl Behavior for ReduceWindow {
    fn verify(self, body: &Body) -> Result<()> {
        let steps = [
            ("window sizes", Some(self.window_dimensions(body))),
            ("strides", self.window_strides(body)),
            ("base dilations", self.base_dilations(body)),
            ("window dilations", self.window_dilations(body)),
        ];
        verify_window(steps, self.padding(body), verify_reduction(body, self.op())?)
    }
}

impl Behavior for SelectAndScatter {
    fn verify(self, body: &Body) -> Result<()> {
        let operand = body.ty(self.operand(body));
        let steps = [("window sizes", self.window_dimensions(body)), ("strides", self.window_strides(body))];
        verify_window(steps, self.padding(body), operand.rank())?;
        Return::verify_block(body, self.select(body), &[rank_zero(operand.element()); 2], &[rank_zero(Element::I1)])?;
        verify_combiner(body, self.op(), self.scatter(body))
    }
}

impl Behavior for Sort {
    fn verify(self, body: &Body) -> Result<()> {
        let (inputs, dimension) = (self.inputs(body), self.dimension(body).unwrap_or(-1));
        let rank = inputs.first().map_or(0, |&first| body.ty(first).rank()) as i64;
        ensure!((-rank..rank).contains(&dimension), "there is no dimension {dimension}: the rank is {rank}");
        let pairs: Vec<_> = element_types(body, &inputs).into_iter().flat_map(|ty| [ty, ty]).collect();
        Return::verify_block(body, self.comparator(body), &pairs, &[rank_zero(Element::I1)])
    }
}

impl Behavior for Map {
    fn verify(self, body: &Body) -> Result<()> {
        let (inputs, result, dimensions) = (self.inputs(body), self.result(body), self.dimensions(body));
        ensure!(!inputs.is_empty(), "there must be at least one input");
        check_rank("dimensions", &dimensions, body.ty(result).rank())?;
        ensure!(dimensions.iter().copied().eq(0..dimensions.len()), "the dimensions must be listed in order");
        Return::verify_block(
            body,
            self.computation(body),
            &element_types(body, &inputs),
            &element_types(body, &[result]),
        )
    }
}
