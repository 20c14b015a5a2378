//! Shardy: how tensors are spread over devices. It never changes a value, so Terrace reads it and drops it.

use std::sync::Arc;

use terrace_core::op::AttributeValue;
use terrace_core::op::constraint::TENSOR;
use terrace_core::text::{Parser, Printer};
use terrace_core::{Attribute, Behavior, Result, ops};

use super::attributes::inside;

ops! {
    /// Names a grid of devices.
    Mesh("sdy.mesh") {
        attributes { sym_name: Arc<str>, mesh: Grid }
        traits { SYMBOL }
        syntax "@$sym_name = $mesh$attrs"
    }

    /// Gives its operand, and asks for it to be spread in some way.
    ShardingConstraint("sdy.sharding_constraint") {
        operands { input: one(TENSOR) }
        attributes { sharding: Sharding }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_TYPES }
        syntax "$input $sharding$attrs : $type(result)"
    }

    /// Gives its operand, spread in another way.
    Reshard("sdy.reshard") {
        operands { input: one(TENSOR) }
        attributes { sharding: Sharding }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_TYPES }
        syntax "$input $sharding$attrs : $type(result)"
    }

    /// Asks for a tensor to be spread as the others of its group are.
    ShardingGroup("sdy.sharding_group") {
        operands { input: one(TENSOR) }
        attributes { group_id: i64 }
        syntax "$input group_id=$group_id$attrs : $type(input)"
    }
}

/// Declares an attribute that is kept as text, and whose custom syntax leaves out its name.
macro_rules! uninterpreted {
    ($($(#[$meta:meta])* $ty:ident $name:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $ty(String);

        impl AttributeValue for $ty {
            const DESCRIPTION: &'static str = concat!("a `", $name, "`");

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                Parser::fragment($name, &format!("<{}>", inside(attribute?, concat!($name, "<"))?), Self::parse).ok()
            }

            fn into_attribute(self) -> Option<Attribute> {
                Some(Attribute::Opaque(format!("{}{}", $name, self.0).into()))
            }

            fn parse(parser: &mut Parser) -> Result<Self> {
                angled(parser).map(Self)
            }

            fn print(attribute: &Attribute, printer: &mut Printer) {
                printer.text(Self::from_attribute(Some(attribute)).map(|text| text.0).unwrap_or_default());
            }
        }
    )*};
}

uninterpreted! {
    /// The axes of a mesh.
    Grid "#sdy.mesh";
    /// The axes of a mesh that each dimension of a tensor is spread along.
    Sharding "#sdy.sharding";
}

/// Takes `<...>`, whatever it holds.
fn angled(parser: &mut Parser) -> Result<String> {
    parser.expect("<")?;
    let (mut text, mut depth) = ("<".to_owned(), 1);
    while depth > 0 {
        let token = parser.peek(0);
        depth += match token {
            "" => return Err(parser.expected("`>`")),
            "<" => 1,
            ">" => -1,
            _ => 0,
        };
        parser.expect(token)?;
        text += if token == "," { ", " } else { token };
    }
    Ok(text)
}

impl Behavior for Mesh {}

impl Behavior for ShardingConstraint {}

impl Behavior for Reshard {}

impl Behavior for ShardingGroup {}
