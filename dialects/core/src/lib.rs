//! Terrace's core: the IR, its text, its verifier and the drivers that rewrite it.
//!
//! The core names no dialect. A dialect declares its ops with [`ops!`], and registers them in a [`Context`], with its
//! [types](DialectType), [attributes](DialectAttribute), interfaces and canonicalizations.

mod affine;
mod attribute;
mod context;
mod data;
mod declared;
mod diagnostic;
mod element;
mod evaluate;
mod ir;
mod location;
pub mod op;
mod parallel;
pub mod pass;
mod refusals;
mod rewrite;
pub mod text;
mod types;
mod verify;

pub use affine::Affine;
pub use attribute::{Attribute, Dictionary};
pub use context::{Context, Dialect};
pub use data::{Buffer, Datum, Number, Scalar, Tensor, check_room, for_each_index, row_major_strides};
pub use declared::{Declaration, DialectAttribute, DialectType, DialectValue};
pub use diagnostic::{Diagnostic, Result};
pub use element::Element;
pub use evaluate::{Machine, Unevaluable};
pub use ir::{Analysis, Block, Body, Builder, Mapping, Module, Op, Rewrite, Size, Use, Value};
pub use location::{Location, Origin, Source};
pub use op::{Behavior, OpInfo, OpState, OpType, Traits};
pub use refusals::Refusals;
pub use rewrite::{Conversion, Patterns, Rewriter, Rewritten};
pub use types::{Dim, Type, TypeKind};
