//! The attributes that say which part each dimension plays in a product, gather or scatter.

use std::fmt;

use terrace_core::op::AttributeValue;
use terrace_core::text::{Parser, Printer, Separated};
use terrace_core::{Attribute, Result};

use super::attributes::inside;

fn list(parser: &mut Parser) -> Result<Vec<usize>> {
    parser.list("[", "]", Parser::integer)
}

/// Declares a structure whose text is `#stablehlo.kind<name = value, ...>`. Empty lists and zeros may be left out.
macro_rules! structure {
    (
        $(#[$meta:meta])*
        $ty:ident $prefix:literal {
            lists { $($(#[$list_meta:meta])* $list:ident,)* }
            numbers { $($(#[$number_meta:meta])* $number:ident,)* }
        }
        $($custom_syntax:item)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct $ty {
            $($(#[$list_meta])* pub $list: Vec<usize>,)*
            $($(#[$number_meta])* pub $number: usize,)*
        }

        impl AttributeValue for $ty {
            const DESCRIPTION: &'static str = concat!("a well-formed `", $prefix, "...>`");

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                let (text, mut fields) = (inside(attribute?, $prefix)?, Self::default());
                let read = |parser: &mut Parser| {
                    while !parser.peek(0).is_empty() {
                        let name = parser.word()?;
                        parser.expect("=")?;
                        match name {
                            $(stringify!($list) => fields.$list = list(parser)?,)*
                            $(stringify!($number) => fields.$number = parser.integer()?,)*
                            _ => return Err(parser.error("unknown field")),
                        }
                        parser.eat(",");
                    }
                    Ok(())
                };
                Parser::fragment($prefix, text, read).ok().map(|()| fields)
            }

            fn into_attribute(self) -> Option<Attribute> {
                let fields = [
                    $((!self.$list.is_empty()).then(|| format!("{} = {:?}", stringify!($list), self.$list)),)*
                    $(Some(format!("{} = {}", stringify!($number), self.$number)),)*
                ];
                Some(Attribute::Opaque(format!("{}{}>", $prefix, Separated(fields.iter().flatten())).into()))
            }

            $($custom_syntax)*
        }
    };
}

structure! {
    /// The dimensions that `stablehlo.dot_general` pairs.
    DotDimensions "#stablehlo.dot<" {
        lists {
            /// The batch dimensions of `lhs`.
            lhs_batching_dimensions,
            /// The batch dimensions of `rhs`.
            rhs_batching_dimensions,
            /// The summed dimensions of `lhs`.
            lhs_contracting_dimensions,
            /// The summed dimensions of `rhs`.
            rhs_contracting_dimensions,
        }
        numbers {}
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        let pair = |parser: &mut Parser| -> Result<_> {
            parser.expect("=")?;
            let lhs = list(parser)?;
            parser.expect("x")?;
            Ok((lhs, list(parser)?))
        };
        let mut fields = Self::default();
        if parser.eat("batching_dims") {
            (fields.lhs_batching_dimensions, fields.rhs_batching_dimensions) = pair(parser)?;
            parser.expect(",")?;
        }
        parser.expect("contracting_dims")?;
        (fields.lhs_contracting_dimensions, fields.rhs_contracting_dimensions) = pair(parser)?;
        Ok(fields)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        let fields = Self::from_attribute(Some(attribute)).unwrap_or_default();
        let (lhs, rhs) = (fields.lhs_batching_dimensions, fields.rhs_batching_dimensions);
        if !lhs.is_empty() || !rhs.is_empty() {
            printer.text(format_args!("batching_dims = {lhs:?} x {rhs:?}, "));
        }
        let (lhs, rhs) = (fields.lhs_contracting_dimensions, fields.rhs_contracting_dimensions);
        printer.text(format_args!("contracting_dims = {lhs:?} x {rhs:?}"));
    }
}

structure! {
    /// The parts that dimensions play in `chlo.ragged_dot`.
    RaggedDimensions "#chlo.ragged_dot<" {
        lists {
            /// The batch dimensions of `lhs`.
            lhs_batching_dimensions,
            /// The batch dimensions of `rhs`.
            rhs_batching_dimensions,
            /// The summed dimensions of `lhs`.
            lhs_contracting_dimensions,
            /// The summed dimensions of `rhs`.
            rhs_contracting_dimensions,
            /// The one dimension of `lhs` that is cut into groups.
            lhs_ragged_dimensions,
            /// The dimension of `rhs` that runs over the groups, if there is one.
            rhs_group_dimensions,
        }
        numbers {}
    }
}

structure! {
    /// The parts that dimensions play in `stablehlo.gather`.
    GatherDimensions "#stablehlo.gather<" {
        lists {
            /// The dimensions of the result that run along a slice.
            offset_dims,
            /// The dimensions of the operand along which a slice has one element, and which the result lacks.
            collapsed_slice_dims,
            /// The dimensions of the operand that are indexed by the position in the batch.
            operand_batching_dims,
            /// Their counterparts among the dimensions of the indices.
            start_indices_batching_dims,
            /// The dimension of the operand for each component of an index.
            start_index_map,
        }
        numbers {
            /// The dimension of the indices that holds the components. If it is their rank, there is one component.
            index_vector_dim,
        }
    }
}

structure! {
    /// The parts that dimensions play in `stablehlo.scatter`.
    ScatterDimensions "#stablehlo.scatter<" {
        lists {
            /// The dimensions of the updates that run along a window.
            update_window_dims,
            /// The dimensions of the inputs along which a window has one element, and which the updates lack.
            inserted_window_dims,
            /// The dimensions of the inputs that are indexed by the position in the batch.
            input_batching_dims,
            /// Their counterparts among the dimensions of the indices.
            scatter_indices_batching_dims,
            /// The dimension of the inputs for each component of an index.
            scatter_dims_to_operand_dims,
        }
        numbers {
            /// The dimension of the indices that holds the components. If it is their rank, there is one component.
            index_vector_dim,
        }
    }
}

/// A scatter is a gather run backward, with the updates in the place of the result.
impl From<ScatterDimensions> for GatherDimensions {
    fn from(scatter: ScatterDimensions) -> Self {
        Self {
            offset_dims: scatter.update_window_dims,
            collapsed_slice_dims: scatter.inserted_window_dims,
            operand_batching_dims: scatter.input_batching_dims,
            start_indices_batching_dims: scatter.scatter_indices_batching_dims,
            start_index_map: scatter.scatter_dims_to_operand_dims,
            index_vector_dim: scatter.index_vector_dim,
        }
    }
}

/// The layouts of a convolution, as in `[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]`. Each is a permutation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConvDimensions {
    /// The input's batch, spatial and feature dimensions.
    pub input: Vec<usize>,
    /// The kernel's spatial, input feature and output feature dimensions.
    pub kernel: Vec<usize>,
    /// The output's batch, spatial and feature dimensions.
    pub output: Vec<usize>,
}

/// The labels of a layout's dimensions, in the order that [`ConvDimensions`] lists them.
fn labels(rank: usize, is_kernel: bool) -> Vec<String> {
    let spatial = (0..rank.saturating_sub(2)).map(|dimension| dimension.to_string());
    let (before, after): (&[&str], &[&str]) = if is_kernel { (&[], &["i", "o"]) } else { (&["b"], &["f"]) };
    before.iter().map(ToString::to_string).chain(spatial).chain(after.iter().map(ToString::to_string)).collect()
}

fn parse_layout(parser: &mut Parser, is_kernel: bool) -> Result<Vec<usize>> {
    let location = parser.location();
    let label =
        |parser: &mut Parser| parser.word().map(String::from).or_else(|_| Ok(parser.integer::<u8>()?.to_string()));
    let written = parser.list("[", "]", label)?;
    let position = |label: String| {
        let missing = || terrace_core::Diagnostic::new(format!("this layout has no dimension `{label}`")).at(&location);
        written.iter().position(|other| *other == label).ok_or_else(missing)
    };
    labels(written.len(), is_kernel).into_iter().map(position).collect()
}

impl fmt::Display for ConvDimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = |order: &[usize], is_kernel| {
            terrace_dialects::shape::pick(&labels(order.len(), is_kernel), &terrace_dialects::shape::inverse(order))
                .join(", ")
        };
        write!(
            f,
            "[{}]x[{}]->[{}]",
            layout(&self.input, false),
            layout(&self.kernel, true),
            layout(&self.output, false)
        )
    }
}

impl AttributeValue for ConvDimensions {
    const DESCRIPTION: &'static str = "a well-formed `#stablehlo.conv<...>`";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        Parser::fragment("layouts", inside(attribute?, "#stablehlo.conv<")?, Self::parse).ok()
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Attribute::Opaque(format!("#stablehlo.conv<{self}>").into()))
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        let input = parse_layout(parser, false)?;
        parser.expect("x")?;
        let kernel = parse_layout(parser, true)?;
        parser.expect("->")?;
        Ok(Self { input, kernel, output: parse_layout(parser, false)? })
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        if let Some(layouts) = Self::from_attribute(Some(attribute)) {
            printer.text(layouts);
        }
    }
}
