//! The pieces of text that several ops share.

use terrace_core::text::{Parser, Printer};
use terrace_core::{Op, OpState, Result};

/// Takes the one type that an op's operands and result all have, or else a signature.
pub(super) fn parse_common_type(parser: &mut Parser, mut state: OpState) -> Result<OpState> {
    let operands = &*state.operands_mut();
    if parser.at("(") {
        let results = parser.signature(operands)?;
        return Ok(state.with_results(results));
    }
    let (location, ty) = (parser.location(), parser.ty()?);
    operands.iter().try_for_each(|&operand| parser.check_types(&[operand], &[ty], &location))?;
    Ok(state.with_results([ty]))
}

pub(super) fn print_common_type(printer: &mut Printer, op: Op) {
    let body = printer.body();
    let ty = body.ty(body.result(op));
    printer.space();
    if body.operands(op).iter().all(|&operand| body.ty(operand) == ty) {
        printer.text(ty)
    } else {
        printer.signature(op)
    }
}

/// The `parse` and `print` of an op whose declared syntax is followed by its common type.
macro_rules! common_type_syntax {
    () => {
        fn parse(parser: &mut terrace_core::text::Parser) -> terrace_core::Result<terrace_core::OpState> {
            let state = parser.declared_syntax(<Self as terrace_core::OpType>::info())?;
            super::syntax::parse_common_type(parser, state)
        }

        fn print(self, printer: &mut terrace_core::text::Printer) {
            printer.declared_syntax(self.op());
            super::syntax::print_common_type(printer, self.op());
        }
    };
}

pub(super) use common_type_syntax;

/// Takes `{attributes} : signature`, the end of most ops.
pub(super) fn parse_tail(parser: &mut Parser, state: OpState) -> Result<OpState> {
    let mut state = state.with_attributes(&parser.optional_dictionary()?);
    parser.expect(":")?;
    let results = parser.signature(state.operands_mut())?;
    Ok(state.with_results(results))
}

/// Writes `{attributes} : signature`, without the attributes in `placed`.
pub(super) fn print_tail(printer: &mut Printer, op: Op, placed: &[&str]) {
    printer.attributes(op, placed);
    printer.text(" : ");
    printer.signature(op);
}

/// Takes several keywords or punctuation marks.
pub(super) fn expect_all(parser: &mut Parser, tokens: &[&str]) -> Result<()> {
    tokens.iter().try_for_each(|token| parser.expect(token))
}
