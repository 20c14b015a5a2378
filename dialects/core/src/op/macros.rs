//! The macros that declare ops and their enumerations.

/// Declares ops. One declaration gives an op's typed handle, accessors, builder, verifier, syntax and documentation.
/// The macro also defines `OPS`, the list to give to [`Context::add_ops`](crate::Context::add_ops).
///
/// ```
/// use terrace_core::{Behavior, Body, Result, Type, op::constraint::TENSOR, ops};
///
/// ops! {
///     /// Rotates a tensor along one dimension.
///     Roll("demo.roll") {
///         operands { input: one(TENSOR) }
///         attributes { dimension: usize, backward: bool }
///         infers { result: one(TENSOR) }
///         traits { PURE }
///         syntax "$input along $dimension$( backward$backward)?$attrs : $type(result)"
///     }
/// }
///
/// impl Behavior for Roll {
///     fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
///         Ok(Some(vec![body.ty(self.input(body))]))
///     }
/// }
/// ```
///
/// Every section is optional, and their order is fixed:
///
/// | Section | Holds | Accessors give |
/// |---|---|---|
/// | `operands` | groups: `one`, `maybe` or `many`, with a [`Constraint`](crate::op::Constraint) | values |
/// | `indices` | lists of index expressions | `Vec<Affine>` |
/// | `attributes` | any [`AttributeValue`](crate::op::AttributeValue) | that type |
/// | `regions` | `one`, or `many` for the last | blocks |
/// | `results` or `infers` | one group, whose types the builder takes or infers | values |
/// | `traits` | [`Traits`](crate::Traits) | |
/// | `syntax` | a template | |
///
/// `Roll::build(builder, ...)` takes the fields in that order, and returns the result if there is exactly one and the
/// op otherwise. `Roll::state(...)` takes the same without the result types, and makes no op yet.
///
/// A template is literal, and its spaces are printed as they stand, apart from these:
///
/// | In a template | Stands for |
/// |---|---|
/// | `$name`, `$type(name)` | a field, and its types |
/// | `@$name`, `$only(name)` | a string written as a symbol, and a list's one index expression without brackets |
/// | `$signature` | all operand and result types as a function type |
/// | `$common_type` | the type that all operands and the result have, or else the signature |
/// | `$attrs` | a dictionary of the attributes that appear nowhere else |
/// | `$attributes` | `attributes {...}` for the undeclared ones, which does not look like a region |
/// | `%name`, `$bindings` | an `index` argument of the first region, and all its arguments as `(%a: type, ...)` |
/// | `$(...)?` | a part that is written only if its first field is present |
#[macro_export]
macro_rules! ops {
    ($(
        $(#[doc = $doc:expr])*
        $ty:ident($name:expr) {
            $(operands { $($operand:ident: $arity:ident($constraint:expr)),* $(,)? })?
            $(indices { $($list:ident),* $(,)? })?
            $(attributes { $($attribute:ident: $attribute_ty:ty),* $(,)? })?
            $(regions { $($region:ident: $region_arity:ident),* $(,)? })?
            $(results { $result:ident: $result_arity:ident($result_constraint:expr) })?
            $(infers { $inferred:ident: $inferred_arity:ident($inferred_constraint:expr) })?
            $(traits { $($trait:ident),* $(,)? })?
            $(syntax $syntax:expr)?
        }
    )*) => {
        /// The ops declared here.
        pub(crate) static OPS: &[&$crate::OpInfo] = &[$($ty::INFO),*];

        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $ty($crate::Op);

            impl From<$ty> for $crate::Op {
                fn from(op: $ty) -> Self {
                    op.0
                }
            }

            impl $crate::OpType for $ty {
                fn info() -> &'static $crate::OpInfo {
                    Self::INFO
                }

                fn wrap(op: $crate::Op) -> Self {
                    Self(op)
                }
            }

            #[allow(clippy::too_many_arguments, reason = "there is one argument for each field")]
            impl $ty {
                const INFO: &'static $crate::OpInfo = {
                    static INFO: $crate::OpInfo = $crate::OpInfo {
                        name: $name,
                        doc: concat!($($doc, "\n"),*),
                        traits: $crate::Traits::empty()$($(.union($crate::Traits::$trait))*)?,
                        operands: &[$($($crate::__op!(field $operand $arity $constraint)),*)?],
                        index_lists: &[$($(stringify!($list)),*)?],
                        attributes: &[$($($crate::op::AttributeField::new::<$attribute_ty>(stringify!($attribute))),*)?],
                        regions: &[$($($crate::__op!(field $region $region_arity $crate::op::constraint::ANY)),*)?],
                        results: &[
                            $($crate::__op!(field $result $result_arity $result_constraint))?
                            $($crate::__op!(field $inferred $inferred_arity $inferred_constraint))?
                        ],
                        syntax: $crate::__op!(option $($syntax)?),
                        hooks: $crate::op::Hooks::of::<$ty>(),
                    };
                    &INFO
                };

                /// The untyped op.
                pub fn op(self) -> $crate::Op {
                    self.0
                }

                /// The contents of such an op, without its result types.
                pub fn state(
                    $($($operand: $crate::__op!(parameter $arity $crate::Value),)*)?
                    $($($list: &[$crate::Affine],)*)?
                    $($($attribute: impl Into<$attribute_ty>,)*)?
                    $($($region: $crate::__op!(parameter $region_arity $crate::Block),)*)?
                ) -> $crate::OpState {
                    #[allow(unused_mut)]
                    let mut state = $crate::OpState::new(Self::INFO);
                    $(for (group, values) in [$($crate::__op!(slice $arity $operand)),*].into_iter().enumerate() {
                        state.set_operands(group, values);
                    })?
                    $(for (list, expressions) in [$($list),*].into_iter().enumerate() {
                        state.set_index_list(list, expressions);
                    })?
                    $(
                        let slots = [$(<$attribute_ty as $crate::op::AttributeValue>::into_attribute($attribute.into())),*];
                        for (position, attribute) in slots.into_iter().enumerate() {
                            state.set_slot(position, attribute);
                        }
                    )?
                    $($(state.push_blocks($crate::__op!(slice $region_arity $region));)*)?
                    state
                }

                /// Makes such an op.
                pub fn build(
                    builder: &mut $crate::Builder,
                    $($($operand: $crate::__op!(parameter $arity $crate::Value),)*)?
                    $($($list: &[$crate::Affine],)*)?
                    $($($attribute: impl Into<$attribute_ty>,)*)?
                    $($($region: $crate::__op!(parameter $region_arity $crate::Block),)*)?
                    $($result: $crate::__op!(parameter $result_arity $crate::Type),)?
                ) -> $crate::__op!(built_type $($result_arity)? $($inferred_arity)?) {
                    let state = Self::state($($($operand,)*)? $($($list,)*)? $($($attribute,)*)? $($($region,)*)?);
                    let op = builder.create(state$(.with_results($crate::__op!(slice $result_arity $result)))?);
                    $crate::__op!(built builder op $($result_arity)? $($inferred_arity)?)
                }

                $crate::__op!(operands 0; $($($operand $arity)*)?);
                $crate::__op!(lists 0; $($($list)*)?);
                $crate::__op!(attributes 0; $($($attribute: $attribute_ty,)*)?);
                $crate::__op!(regions 0; $($($region $region_arity)*)?);
                $($crate::__op!(results $result $result_arity);)?
                $($crate::__op!(results $inferred $inferred_arity);)?
            }
        )*
    };
}

/// The parts of [`ops!`] that depend on a field's arity or position.
#[doc(hidden)]
#[macro_export]
macro_rules! __op {
    (field $name:ident one $constraint:expr) => { $crate::op::Field { name: stringify!($name), arity: $crate::op::Arity::One, constraint: $constraint } };
    (field $name:ident maybe $constraint:expr) => { $crate::op::Field { name: stringify!($name), arity: $crate::op::Arity::Maybe, constraint: $constraint } };
    (field $name:ident many $constraint:expr) => { $crate::op::Field { name: stringify!($name), arity: $crate::op::Arity::Many, constraint: $constraint } };

    (option) => { None };
    (option $value:expr) => { Some($value) };

    (parameter one $ty:ty) => { $ty };
    (parameter maybe $ty:ty) => { Option<$ty> };
    (parameter many $ty:ty) => { &[$ty] };

    (slice one $parameter:ident) => { std::slice::from_ref(&$parameter) };
    (slice maybe $parameter:ident) => { $parameter.as_slice() };
    (slice many $parameter:ident) => { $parameter };

    (owned_type many $ty:ty) => { Vec<$ty> };
    (owned_type $arity:ident $ty:ty) => { $crate::__op!(parameter $arity $ty) };

    (owned one $slice:expr) => { $slice[0] };
    (owned maybe $slice:expr) => { $slice.first().copied() };
    (owned many $slice:expr) => { $slice.to_vec() };

    (built_type one) => { $crate::Value };
    (built_type $($arity:ident)?) => { Self };

    (built $builder:ident $op:ident one) => { $builder.result($op) };
    (built $builder:ident $op:ident $($arity:ident)?) => { Self($op) };

    (operands $position:expr; $name:ident $arity:ident $($rest:tt)*) => {
        #[doc = concat!("The `", stringify!($name), "` operand.")]
        pub fn $name(self, body: &$crate::Body) -> $crate::__op!(owned_type $arity $crate::Value) {
            $crate::__op!(owned $arity body.state(self.0).operands($position))
        }
        $crate::__op!(operands $position + 1; $($rest)*);
    };
    (lists $position:expr; $name:ident $($rest:tt)*) => {
        #[doc = concat!("The `", stringify!($name), "` expressions.")]
        pub fn $name(self, body: &$crate::Body) -> Vec<$crate::Affine> {
            body.index_list(self.0, $position)
        }
        $crate::__op!(lists $position + 1; $($rest)*);
    };
    (attributes $position:expr; $name:ident: $ty:ty, $($rest:tt)*) => {
        #[doc = concat!("The `", stringify!($name), "` attribute.")]
        pub fn $name(self, body: &$crate::Body) -> $ty {
            $crate::op::AttributeValue::from_attribute(body.state(self.0).slot($position)).expect("the op was verified")
        }
        $crate::__op!(attributes $position + 1; $($rest)*);
    };
    (regions $position:expr; $name:ident $arity:ident $($rest:tt)*) => {
        #[doc = concat!("The `", stringify!($name), "` region.")]
        pub fn $name(self, body: &$crate::Body) -> $crate::__op!(owned_type $arity $crate::Block) {
            $crate::__op!(owned $arity body.blocks(self.0)[$position..])
        }
        $crate::__op!(regions $position + 1; $($rest)*);
    };
    (results $name:ident $arity:ident) => {
        #[doc = concat!("The op's ", stringify!($name), ".")]
        pub fn $name(self, body: &$crate::Body) -> $crate::__op!(owned_type $arity $crate::Value) {
            $crate::__op!(owned $arity body.results(self.0))
        }
    };
    ($section:ident $position:expr;) => {};
}

/// Declares an enumeration for attributes. It is a keyword in custom syntax, and its position, as an `i64`, in the
/// generic form. So add new ones at the end. To store it otherwise, follow it with `from_attribute` and `into_attribute`.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $ty:ident { $($variants:tt)* }) => {
        $crate::keywords! {
            $(#[$meta])* $ty { $($variants)* }

            fn from_attribute(attribute: Option<&$crate::Attribute>) -> Option<Self> {
                Self::ALL.get(usize::from_attribute(attribute)?).copied()
            }

            fn into_attribute(self) -> Option<$crate::Attribute> {
                (self as usize).into_attribute()
            }
        }
    };
    (
        $(#[$meta:meta])* $ty:ident { $($(#[$variant_meta:meta])* $variant:ident = $keyword:literal),* $(,)? }
        $($storage:item)+
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $ty {
            $($(#[$variant_meta])* #[doc = concat!("`", $keyword, "`")] $variant,)*
        }

        impl $ty {
            /// Every value, in order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its spelling.
            pub fn keyword(self) -> &'static str {
                [$($keyword),*][self as usize]
            }
        }

        impl $crate::op::AttributeValue for $ty {
            const DESCRIPTION: &'static str = concat!("one of" $(, " `", $keyword, "`")*);

            $($storage)+

            fn parse(parser: &mut $crate::text::Parser) -> $crate::Result<Self> {
                let found = [$(Self::$variant),*].into_iter().find(|variant| parser.eat(variant.keyword()));
                found.ok_or_else(|| parser.expected(Self::DESCRIPTION))
            }

            fn print(attribute: &$crate::Attribute, printer: &mut $crate::text::Printer) {
                printer.text(Self::from_attribute(Some(attribute)).map_or("", Self::keyword));
            }
        }
    };
}
