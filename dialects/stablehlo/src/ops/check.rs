//! The assertions of StableHLO's tests. One that does not hold is a run-time error. In all of them NaN equals NaN.

use terrace_core::op::AttributeValue;
use terrace_core::op::constraint::TENSOR;
use terrace_core::text::{Parser, Printer};
use terrace_core::{Attribute, Behavior, Body, Result, Scalar, Tensor, ensure, ops};

use super::INEXACT;
use super::elementwise::verify_alike;

ops! {
    /// Asserts that two tensors are equal.
    ExpectEq("check.expect_eq") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        syntax "$lhs, $rhs$attrs : $type(lhs)"
    }

    /// Asserts that a tensor equals a constant.
    ExpectEqConst("check.expect_eq_const") {
        operands { lhs: one(TENSOR) }
        attributes { value: Tensor }
        syntax "$lhs, $value$attrs"
    }

    /// Asserts that two tensors differ by at most a tolerance, which is 1e-4 by default.
    ExpectAlmostEq("check.expect_almost_eq") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes { tolerance: Option<Tolerance> }
        syntax "$lhs, $rhs$(, tolerance = $tolerance)?$attrs : $type(lhs)"
    }

    /// Asserts that a tensor differs from a constant by at most a tolerance, which is 1e-4 by default.
    ExpectAlmostEqConst("check.expect_almost_eq_const") {
        operands { lhs: one(TENSOR) }
        attributes { value: Tensor, tolerance: Option<Tolerance> }
        syntax "$lhs, $value$(, tolerance = $tolerance)?$attrs"
    }

    /// Asserts that each pair of elements is a bounded number of floats apart: by default, from 0 to 1.
    ExpectClose("check.expect_close") {
        operands { actual: one(INEXACT), expected: one(INEXACT) }
        attributes { max_ulp_difference: Option<usize>, min_ulp_difference: Option<usize> }
        syntax "$actual, $expected$(, max_ulp_difference = $max_ulp_difference)?\
                $(, min_ulp_difference = $min_ulp_difference)?$attrs : $type(actual), $type(expected)"
    }
}

/// The largest absolute difference that is allowed.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance(pub f64);

impl AttributeValue for Tolerance {
    const DESCRIPTION: &'static str = "a finite number that is not negative";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Scalar(number) = attribute? else { return None };
        Some(number.to_f64().abs()).filter(|&size| size.is_finite() && size == number.to_f64()).map(Self)
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Scalar::from(self.0).into())
    }

    /// The number stands bare, because a colon after it belongs to the op.
    fn parse(parser: &mut Parser) -> Result<Self> {
        let digits = parser.peek(0);
        let tolerance = digits.parse().map_err(|_| parser.expected(Self::DESCRIPTION))?;
        parser.expect(digits).map(|()| Self(tolerance))
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        printer.text(Scalar::from(Self::from_attribute(Some(attribute)).map_or(0.0, |tolerance| tolerance.0)));
    }
}

macro_rules! behavior {
    (operands: $($with_operand:ty),*; constants: $($with_constant:ty),*) => {
        $(impl Behavior for $with_operand {
            fn verify(self, body: &Body) -> Result<()> {
                verify_alike(body, body.operands(self.op()))
            }
        })*

        $(impl Behavior for $with_constant {
            fn verify(self, body: &Body) -> Result<()> {
                let (actual, expected) = (body.ty(self.lhs(body)), self.value(body).ty());
                let alike = actual.element() == expected.element() && actual.shape_may_equal(expected);
                ensure!(alike && expected.is_tensor(), "the types differ: {actual} and {expected}");
                Ok(())
            }
        })*
    };
}

behavior!(operands: ExpectEq, ExpectAlmostEq, ExpectClose; constants: ExpectEqConst, ExpectAlmostEqConst);
