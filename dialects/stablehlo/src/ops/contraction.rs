//! Sums of products, and the ops that undo one.

use std::sync::Arc;

use terrace_core::op::constraint::TENSOR;
use terrace_core::op::{AttributeField, AttributeValue};
use terrace_core::text::{Parser, Printer};
use terrace_core::{Behavior, Body, Op, OpState, Result, ensure, ops};
use terrace_dialects::shape::check_rank;

use super::reduction::verify_window;
use super::syntax::{expect_all, parse_tail, print_tail};
use super::{
    Algorithm, ConvDimensions, DotDimensions, Flags, INEXACT, INTEGERS, Padding, Precisions, Transposition, Truth,
};

ops! {
    /// The product of two vectors or matrices.
    Dot("stablehlo.dot") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes { precision_config: Option<Precisions> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$lhs, $rhs$(, precision = $precision_config)?$attrs : $signature"
    }

    /// Multiplies two tensors and sums over pairs of dimensions.
    DotGeneral("stablehlo.dot_general") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes {
            dot_dimension_numbers: DotDimensions,
            precision_config: Option<Precisions>,
            algorithm: Option<Algorithm>,
        }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$lhs, $rhs, $dot_dimension_numbers$(, precision = $precision_config)?$(, algorithm = $algorithm)?\
                $attrs : $signature"
    }

    /// The product that an equation such as `ij,jk->ik` describes.
    Einsum("stablehlo.einsum") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes { einsum_config: Arc<str> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$lhs, $rhs, config = $einsum_config$attrs : $signature"
    }

    /// As `stablehlo.einsum`, of one operand.
    UnaryEinsum("stablehlo.unary_einsum") {
        operands { operand: one(TENSOR) }
        attributes { einsum_config: Arc<str> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, config = $einsum_config$attrs : $signature"
    }

    /// Correlates the padded and dilated `lhs` with the kernel `rhs`, in any layout.
    Convolution("stablehlo.convolution") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes {
            dimension_numbers: ConvDimensions,
            window_strides: Option<Vec<i64>>,
            padding: Option<Padding>,
            lhs_dilation: Option<Vec<i64>>,
            rhs_dilation: Option<Vec<i64>>,
            window_reversal: Option<Flags>,
            feature_group_count: i64,
            batch_group_count: i64,
        }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "(%lhs, %rhs) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1], ...} {...} : signature"
    }

    /// As `stablehlo.convolution`, with the padding as an operand.
    DynamicConv("stablehlo.dynamic_conv") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR), padding: one(INTEGERS) }
        attributes {
            dimension_numbers: ConvDimensions,
            window_strides: Option<Vec<i64>>,
            lhs_dilation: Option<Vec<i64>>,
            rhs_dilation: Option<Vec<i64>>,
            window_reversal: Option<Flags>,
            feature_group_count: i64,
            batch_group_count: i64,
        }
        results { result: one(TENSOR) }
        traits { PURE }
    }

    /// The Cholesky factor in the `lower` or else the upper triangle, with zeros in the other. It is NaN for a matrix
    /// that is not positive definite.
    Cholesky("stablehlo.cholesky") {
        operands { a: one(INEXACT) }
        attributes { lower: Option<Truth> }
        results { result: one(INEXACT) }
        traits { PURE }
        syntax "$a$(, lower = $lower)?$attrs : $common_type"
    }

    /// The `x` for which `a * x` is `b`, or `x * a` is. Only one triangle of `a` is read.
    TriangularSolve("stablehlo.triangular_solve") {
        operands { a: one(INEXACT), b: one(INEXACT) }
        attributes { left_side: Truth, lower: Truth, unit_diagonal: Truth, transpose_a: Transposition }
        results { result: one(INEXACT) }
        traits { PURE }
    }
}

impl Behavior for Dot {
    fn verify(self, body: &Body) -> Result<()> {
        for ty in body.types(body.operands(self.op())) {
            ensure!(matches!(ty.rank(), 1 | 2), "{ty} is neither a vector nor a matrix");
        }
        Ok(())
    }
}

impl Behavior for DotGeneral {}
impl Behavior for Einsum {}
impl Behavior for UnaryEinsum {}

/// The entries of a convolution's `window = {...}`: the keyword of each, and its attribute.
const WINDOW: [(&str, AttributeField); 5] = [
    ("stride", AttributeField::new::<Vec<i64>>("window_strides")),
    ("pad", AttributeField::new::<Padding>("padding")),
    ("lhs_dilate", AttributeField::new::<Vec<i64>>("lhs_dilation")),
    ("rhs_dilate", AttributeField::new::<Vec<i64>>("rhs_dilation")),
    ("reverse", AttributeField::new::<Flags>("window_reversal")),
];

/// Checks what the two convolutions share, and returns the number of spatial dimensions.
fn verify_convolution(body: &Body, op: Op, layouts: ConvDimensions, padding: Option<Padding>) -> Result<usize> {
    let rank = layouts.input.len();
    ensure!(layouts.kernel.len() == rank && layouts.output.len() == rank, "the layouts differ in rank");
    for ty in body.types(&[body.operands(op)[0], body.operands(op)[1], body.result(op)]) {
        ensure!(ty.rank() == rank, "{ty} does not have the rank of its layout");
    }
    let steps = ["window_strides", "lhs_dilation", "rhs_dilation"];
    verify_window(steps.map(|name| (name, Vec::from_attribute(body.attribute(op, name)))), padding, rank - 2)?;
    if let Some(Flags(reversal)) = Flags::from_attribute(body.attribute(op, "window_reversal")) {
        check_rank("flags for reversal", &reversal, rank - 2)?;
    }
    let groups = ["feature_group_count", "batch_group_count"].map(|name| body.attribute(op, name)?.as_int());
    ensure!(
        matches!(groups, [Some(1), Some(1..)] | [Some(1..), Some(1)]),
        "one group count must be 1, and the other positive"
    );
    Ok(rank - 2)
}

impl Behavior for Convolution {
    fn verify(self, body: &Body) -> Result<()> {
        verify_convolution(body, self.op(), self.dimension_numbers(body), self.padding(body)).map(drop)
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let mut state = OpState::new(Self::INFO);
        state.set_all_operands(&parser.list("(", ")", Parser::operand)?)?;
        expect_all(parser, &["dim_numbers", "="])?;
        state.set_slot(0, ConvDimensions::parse(parser)?.into_attribute());
        expect_all(parser, &[",", "window", "="])?;
        parser.list("{", "}", |parser| {
            let Some((_, field)) = WINDOW.iter().find(|(keyword, _)| parser.eat(keyword)) else {
                return Err(parser.expected("`stride`, `pad`, `lhs_dilate`, `rhs_dilate` or `reverse`"));
            };
            parser.expect("=")?;
            if let Some(value) = (field.parse)(parser)? {
                state.set_attribute(field.name, value);
            }
            Ok(())
        })?;
        parse_tail(parser, state)
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        printer.text("(");
        printer.values(body.operands(self.op()));
        printer.text(format_args!(") dim_numbers = {}, window = {{", self.dimension_numbers(body)));
        let given = WINDOW.iter().filter_map(|entry| Some((entry, body.attribute(self.op(), entry.1.name)?)));
        printer.separated(given, |printer, ((keyword, field), value)| {
            printer.text(format_args!("{keyword} = "));
            (field.print)(value, printer);
        });
        printer.text("}");
        let placed: Vec<_> = WINDOW.iter().map(|(_, field)| field.name).chain(["dimension_numbers"]).collect();
        print_tail(printer, self.op(), &placed);
    }
}

impl Behavior for DynamicConv {
    fn verify(self, body: &Body) -> Result<()> {
        let spatial = verify_convolution(body, self.op(), self.dimension_numbers(body), None)?;
        ensure!(
            *body.ty(self.padding(body)).shape() == [spatial as i64, 2],
            "there must be {spatial} pairs of padding"
        );
        Ok(())
    }
}

impl Behavior for Cholesky {}

impl Behavior for TriangularSolve {
    fn verify(self, body: &Body) -> Result<()> {
        let (a, b) = (body.ty(self.a(body)), body.ty(self.b(body)));
        ensure!(a.rank() >= 2 && a.rank() == b.rank(), "{a} and {b} must have one rank, of at least 2");
        ensure!(a.element() == b.element(), "{a} and {b} differ in their elements");
        Ok(())
    }
}
