//! The text of the IR, which is MLIR's.
//!
//! pest splits the text into tokens, of which a shaped type or a dense literal is one. A [`Parser`] is a cursor over
//! them that each op's syntax drives, so a dialect adds syntax without touching the grammar.

mod aliases;
mod attributes;
mod declared;
mod dense;
mod display;
mod format;
mod lexer;
mod locations;
mod metadata;
mod names;
mod numbers;
mod ops;
mod parser;
mod printer;
mod survey;
mod types;

pub use display::{Quoted, Separated, SymbolName};
pub(crate) use format::Format;
pub use numbers::Numbers;
pub use parser::{Binding, Parser};
pub use printer::{PrintOptions, Printer};
pub use survey::Survey;
