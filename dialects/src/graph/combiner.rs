//! Combiners: the regions of reductions and scatters.
//!
//! A combiner takes the scalars accumulated so far, then as many new ones, and yields the next accumulated scalars.
//! It is written `combine(%a: f32, %b: f32) { ... }`, or `combine graph.add` when it is one op.

use terrace_core::op::constraint::SCALAR;
use terrace_core::text::{Parser, Printer, Separated};
use terrace_core::{Behavior, Block, Body, Builder, Element, OpState, Result, Traits, Type, Value, ensure, ops};

use super::Function;

ops! {
    /// Gives the results of a combiner, or the elements of a structured op.
    Yield("graph.yield") {
        operands { values: many(SCALAR) }
        traits { TERMINATOR }
        syntax "$attrs$( $values : $type(values))?"
    }
}

impl Behavior for Yield {}

/// Makes the combiner that applies one function.
pub fn combiner(b: &mut Builder, function: Function, element: Element) -> Block {
    combiner_of_each(b, &[function], &[element.into()])
}

/// Makes the combiner that applies a function to each pair of scalars of some types.
pub fn combiner_of_each(b: &mut Builder, functions: &[Function], types: &[Type]) -> Block {
    b.region(&types.repeat(2), |b, arguments| {
        let (accumulated, new) = arguments.split_at(types.len());
        let combine = |(i, &function)| super::apply(b, function, &[accumulated[i], new[i]]);
        let combined = Vec::from_iter(functions.iter().enumerate().map(combine));
        Yield::build(b, &combined);
    })
}

/// The [`combining_function`] of each of a combiner's results, if all have one.
pub fn combining_functions(body: &Body, combiner: Block) -> Option<Vec<Function>> {
    (0..body.yielded(combiner).len()).map(|position| combining_function(body, combiner, position)).collect()
}

/// The function that gives one of a combiner's results from the matching pair of arguments alone, if one does.
/// Only a commutative function counts when the pair is swapped.
pub fn combining_function(body: &Body, combiner: Block, position: usize) -> Option<Function> {
    let (arguments, yielded) = (body.arguments(combiner), body.yielded(combiner));
    let (function, operands) = super::application(body, yielded[position])?;
    let (accumulated, new) = (arguments[position], arguments[yielded.len() + position]);
    let commutes = body.has(body.definer(yielded[position])?, Traits::COMMUTATIVE);
    (operands == [accumulated, new] || (commutes && operands == [new, accumulated])).then_some(function)
}

impl Yield {
    /// Checks that a block combines scalars of these types, and has no effect but those `allowed`.
    pub(crate) fn verify_combiner(body: &Body, block: Block, types: &[Type], allowed: Traits) -> Result<()> {
        Self::verify_on_pairs(body, block, "combiner", types, types, allowed)
    }

    /// As [`Self::verify_combiner`], for a block with any `role` that takes those scalars and yields others.
    pub(super) fn verify_on_pairs(
        body: &Body,
        block: Block,
        role: &str,
        types: &[Type],
        yielded: &[Type],
        allowed: Traits,
    ) -> Result<()> {
        let listed = Separated(types);
        ensure!(body.types(body.arguments(block)) == types.repeat(2), "the {role} must take ({listed}, {listed})");
        let terminator = body.terminator(block);
        if !body.is::<Self>(terminator) || body.types(body.yielded(block)) != yielded {
            return Err(
                body.error(terminator, format!("the {role} must end in a `graph.yield` of ({})", Separated(yielded)))
            );
        }
        let mut ops =
            body.ops(block).filter(|&op| op != terminator).flat_map(|op| body.nested(op).into_iter().chain([op]));
        let is_scalar = |value: &Value| body.ty(*value).is_scalar();
        let is_simple = |op| body.has_only_effects(op, allowed) && body.results(op).iter().all(is_scalar);
        match ops.find(|&op| !is_simple(op)) {
            Some(op) => Err(body.error(op, format!("a {role} holds only pure ops on scalars"))),
            None => Ok(()),
        }
    }

    /// Takes a combiner. The short form needs `sample`, a value of the element type.
    pub(crate) fn parse_combiner(parser: &mut Parser, sample: Option<Value>) -> Result<Block> {
        parser.expect("combine")?;
        if parser.at("(") {
            let arguments = parser.list("(", ")", Parser::typed_binding)?;
            return parser.region(arguments);
        }
        let (location, context) = (parser.location(), parser.body().context().clone());
        let info = context.op(parser.peek(0)).filter(|info| info.traits.contains(Traits::ELEMENTWISE));
        let Some((info, element)) = info.zip(sample.and_then(|sample| parser.body().ty(sample).try_element())) else {
            return Err(parser.expected("an elementwise op or `(`"));
        };
        parser.word()?;
        let (body, mut state) = (parser.body(), OpState::new(info));
        let block = body.new_block(&[element.into(); 2]);
        state.set_all_operands(body.arguments(block))?;
        let b = &mut Builder::at_end(body, block, location);
        let op = b.create(state.with_results([element.into()]));
        let combined = b.result(op);
        Self::build(b, &[combined]);
        Ok(block)
    }

    pub(crate) fn print_combiner(printer: &mut Printer, block: Block) {
        let body = printer.body();
        if let ([op, _], [combined]) = (&body.op_list(block)[..], body.yielded(block))
            && body.has(*op, Traits::ELEMENTWISE)
            && body.info(*op).attributes.is_empty()
            && body.extra_attributes(*op).is_empty()
            && (body.operands(*op), body.result(*op)) == (body.arguments(block), *combined)
        {
            return printer.text(format_args!(" combine {}", body.name(*op)));
        }
        printer.text(" combine");
        printer.typed_bindings(body.arguments(block));
        printer.space();
        printer.region(block);
    }
}

/// The `parse` and `print` of an op whose declared syntax is followed by its combiner.
macro_rules! combiner_syntax {
    () => {
        fn parse(parser: &mut terrace_core::text::Parser) -> Result<terrace_core::OpState> {
            let mut state = parser.declared_syntax(<Self as terrace_core::OpType>::info())?;
            state.push_blocks(&[$crate::graph::Yield::parse_combiner(parser, state.operands(0).first().copied())?]);
            Ok(state)
        }

        fn print(self, printer: &mut terrace_core::text::Printer) {
            printer.declared_syntax(self.op());
            $crate::graph::Yield::print_combiner(printer, self.combiner(printer.body()));
        }
    };
}

pub(crate) use combiner_syntax;
