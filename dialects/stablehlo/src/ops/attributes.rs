//! StableHLO's small attributes. Each is stored as the generic form spells it.

use terrace_core::op::AttributeValue;
use terrace_core::text::{Parser, Printer, Separated};
use terrace_core::{Attribute, Element, Result, Scalar, Tensor, keywords};

/// What stands between `prefix` and the closing `>` of an opaque attribute.
pub(super) fn inside<'a>(attribute: &'a Attribute, prefix: &str) -> Option<&'a str> {
    let Attribute::Opaque(text) = attribute else { return None };
    Some(text.strip_prefix(prefix)?.strip_suffix('>')?.trim())
}

/// Declares an enumeration that is `KEYWORD` in custom syntax and `#stablehlo<kind KEYWORD>` in the generic form.
macro_rules! enumeration {
    ($(#[$meta:meta])* $ty:ident $kind:literal $variants:tt) => {
        keywords! {
            $(#[$meta])* $ty $variants

            fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
                let prefixes = [concat!("#stablehlo<", $kind), concat!("#chlo<", $kind)];
                let keyword = prefixes.into_iter().find_map(|prefix| inside(attribute?, prefix))?;
                Self::ALL.iter().copied().find(|variant| variant.keyword() == keyword)
            }

            fn into_attribute(self) -> Option<Attribute> {
                Some(Attribute::Opaque(format!("#stablehlo<{} {}>", $kind, self.keyword()).into()))
            }
        }
    };
}

enumeration! {
    /// What a comparison asks.
    ComparisonDirection "comparison_direction" { Eq = "EQ", Ne = "NE", Ge = "GE", Gt = "GT", Le = "LE", Lt = "LT" }
}

enumeration! {
    /// How a comparison orders its operands.
    ComparisonType "comparison_type" {
        None = "NOTYPE", Float = "FLOAT", TotalOrder = "TOTALORDER", Signed = "SIGNED", Unsigned = "UNSIGNED",
    }
}

enumeration! {
    /// Whether a matrix is transposed before it is used. For real numbers the adjoint is the transpose.
    Transposition "transpose" { None = "NO_TRANSPOSE", Transpose = "TRANSPOSE", Adjoint = "ADJOINT" }
}

enumeration! {
    /// The direction of a Fourier transform, and whether its signal is real.
    FftType "fft_type" { Forward = "FFT", Inverse = "IFFT", RealForward = "RFFT", RealInverse = "IRFFT" }
}

enumeration! {
    /// A generator of random bits. The default is Philox.
    RngAlgorithm "rng_algorithm" { Default = "DEFAULT", ThreeFry = "THREE_FRY", Philox = "PHILOX" }
}

enumeration! {
    /// How random numbers are distributed.
    RngDistribution "rng_distribution" { Uniform = "UNIFORM", Normal = "NORMAL" }
}

enumeration! {
    /// How precisely one operand of a product is wanted.
    Precision "precision" { Default = "DEFAULT", High = "HIGH", Highest = "HIGHEST" }
}

/// How precisely each operand of a product is wanted. Terrace always gives the most.
#[derive(Clone, Debug)]
pub struct Precisions(Vec<Precision>);

impl AttributeValue for Precisions {
    const DESCRIPTION: &'static str = "a list of precisions";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Array(items) = attribute? else { return None };
        items.iter().map(|item| Precision::from_attribute(Some(item))).collect::<Option<_>>().map(Self)
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Attribute::Array(self.0.into_iter().filter_map(Precision::into_attribute).collect()))
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.list("[", "]", Precision::parse).map(Self)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        let precisions = Self::from_attribute(Some(attribute)).map(|list| list.0).unwrap_or_default();
        printer.text(format_args!("[{}]", Separated(precisions.iter().map(|precision| precision.keyword()))));
    }
}

/// The arithmetic that a product asks for.
#[derive(Clone, Debug)]
pub struct Algorithm(String);

impl AttributeValue for Algorithm {
    const DESCRIPTION: &'static str = "a `#stablehlo.dot_algorithm`";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let fields = inside(attribute?, "#stablehlo.dot_algorithm<")?;
        Parser::fragment("algorithm", fields, Self::fields).ok()
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Attribute::Opaque(format!("#stablehlo.dot_algorithm<{}>", self.0).into()))
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        parser.expect("<")?;
        let algorithm = Self::fields(parser)?;
        parser.expect(">").map(|()| algorithm)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        printer.text(format_args!("<{}>", inside(attribute, "#stablehlo.dot_algorithm<").unwrap_or_default()));
    }
}

impl Algorithm {
    /// The types that the two operands are rounded to. There is none for a type that Terrace lacks, or if the product
    /// is made of several narrow ones so as to be more precise than they are.
    pub fn operand_types(&self) -> [Option<Element>; 2] {
        let counts = ["lhs_component_count", "rhs_component_count", "num_primitive_operations"];
        if counts.into_iter().any(|count| self.field(count) != Some("1")) {
            return [None; 2];
        }
        ["lhs_precision_type", "rhs_precision_type"].map(|name| self.float_type(name))
    }

    /// The type in which the terms are summed, unless Terrace lacks it.
    pub fn accumulation_type(&self) -> Option<Element> {
        self.float_type("accumulation_type")
    }

    fn float_type(&self, name: &str) -> Option<Element> {
        Element::from_name(self.field(name)?).filter(|element| element.is_float())
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.0.split(", ").find_map(|field| field.strip_prefix(name)?.strip_prefix(" = "))
    }

    fn fields(parser: &mut Parser) -> Result<Self> {
        let fields = parser.separated(|parser| {
            let name = parser.word()?;
            parser.expect("=")?;
            let value = parser.word().map(String::from).or_else(|_| parser.integer::<i64>().map(|n| n.to_string()))?;
            Ok(format!("{name} = {value}"))
        })?;
        Ok(Self(fields.join(", ")))
    }
}

/// How many elements go before and after each dimension. A negative number removes elements.
#[derive(Clone, Debug)]
pub struct Padding(Tensor);

impl Padding {
    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.0.count() / 2
    }

    /// The amounts before each dimension, and those after.
    pub fn amounts(&self) -> [Vec<i64>; 2] {
        [0, 1].map(|side| self.0.iter().skip(side).step_by(2).map(Scalar::to_i64).collect())
    }
}

impl AttributeValue for Padding {
    const DESCRIPTION: &'static str = "a pair of integers for each dimension";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let pairs = Tensor::from_attribute(attribute)?;
        (matches!(pairs.shape(), [_, 2]) && super::holds_integers(pairs.ty())).then_some(Self(pairs))
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(self.0.into())
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        let pairs = parser.list("[", "]", |parser| {
            parser.expect("[")?;
            let low = parser.integer()?;
            parser.expect(",")?;
            let high = parser.integer()?;
            parser.expect("]").map(|()| [low, high])
        })?;
        let amounts = pairs.as_flattened().iter().map(|&amount| Scalar::int(Element::I64, amount));
        Tensor::from_elements(Element::I64, &[pairs.len() as i64, 2], amounts).map(Self)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        let [low, high] = Self::from_attribute(Some(attribute)).map(|padding| padding.amounts()).unwrap_or_default();
        let pairs = low.iter().zip(&high).map(|(low, high)| format!("[{low}, {high}]"));
        printer.text(format_args!("[{}]", Separated(pairs)));
    }
}

/// `true` or `false`, written out.
#[derive(Clone, Copy, Debug)]
pub struct Truth(pub bool);

impl AttributeValue for Truth {
    const DESCRIPTION: &'static str = "`true` or `false`";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Scalar(truth) = attribute? else { return None };
        (truth.element() == Element::I1).then_some(Self(truth.is_true()))
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Scalar::from(self.0).into())
    }
}

/// One truth for each dimension.
#[derive(Clone, Debug, Default)]
pub struct Flags(pub Vec<bool>);

impl AttributeValue for Flags {
    const DESCRIPTION: &'static str = "an array of i1";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Numbers(Element::I1, flags) = attribute? else { return None };
        Some(Self(flags.iter().map(|flag| flag.is_true()).collect()))
    }

    fn into_attribute(self) -> Option<Attribute> {
        Some(Attribute::Numbers(Element::I1, self.0.into_iter().map(Scalar::from).collect()))
    }

    fn parse(parser: &mut Parser) -> Result<Self> {
        let flag = |parser: &mut Parser| match ["false", "0", "true", "1"].iter().position(|text| parser.eat(text)) {
            Some(position) => Ok(position >= 2),
            None => Err(parser.expected("`true` or `false`")),
        };
        parser.list("[", "]", flag).map(Self)
    }

    fn print(attribute: &Attribute, printer: &mut Printer) {
        printer.text(format_args!("[{}]", Separated(&Self::from_attribute(Some(attribute)).unwrap_or_default().0)));
    }
}
