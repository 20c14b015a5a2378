//! The pieces of text that several ops share.

use terrace_core::text::{Parser, Printer};
use terrace_core::{Op, OpState, Result};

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
