//! The IR, and what a dialect is made of.
//!
//! | To | Use |
//! |---|---|
//! | Declare ops | [`ops!`], [`keywords!`], [`Behavior`] and [`op::constraint`] |
//! | Declare types and attributes | [`DialectType`] and [`DialectAttribute`] |
//! | Give them syntax | A template, or [`text::Parser`] and [`text::Printer`] |
//! | Register them | [`Context`], from [`context_with`](crate::context_with) |
//! | Build and edit IR | [`Module`], [`Body`] and [`Builder`] |
//! | Rewrite it | [`Patterns`], [`Conversion`] and [`Body::convert_types`] |
//! | Report errors | [`Diagnostic`], [`Location`], [`bail!`] and [`ensure!`] |

pub use terrace_core::{
    Affine, Analysis, Attribute, Behavior, Block, Body, Buffer, Builder, Context, Conversion, Datum, Diagnostic,
    Dialect, DialectAttribute, DialectType, DialectValue, Dictionary, Dim, Element, Location, Machine, Mapping, Module,
    Number, Op, OpInfo, OpState, OpType, Origin, Patterns, Result, Rewriter, Rewritten, Scalar, Source, Tensor, Traits,
    Type, TypeKind, Use, Value, bail, ensure, keywords, op, ops, text,
};
