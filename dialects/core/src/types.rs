//! Types. They are interned for the life of the process, so a [`Type`] is one word that needs no context to be read.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use terrace_fork::Lazy;

use crate::text::Separated;
use crate::{DialectType, DialectValue, Element};

/// A size or stride in a type: a number, or `?` when it is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim(i64);

impl Dim {
    /// Known only at run time.
    pub const DYNAMIC: Self = Self(i64::MIN);

    /// The number, if it is static.
    pub fn get(self) -> Option<i64> {
        (self != Self::DYNAMIC).then_some(self.0)
    }

    /// Whether it is known only at run time.
    #[inline]
    pub fn is_dynamic(self) -> bool {
        self == Self::DYNAMIC
    }

    /// Whether the two could be equal at run time.
    #[inline]
    pub fn may_equal(self, other: Self) -> bool {
        self == other || self.is_dynamic() || other.is_dynamic()
    }

    /// Combines two static numbers. Anything else is dynamic.
    pub fn zip(self, other: Self, combine: impl FnOnce(i64, i64) -> i64) -> Self {
        self.get().zip(other.get()).map(|(a, b)| combine(a, b)).into()
    }
}

impl From<i64> for Dim {
    fn from(size: i64) -> Self {
        Self(size)
    }
}

impl From<Option<i64>> for Dim {
    fn from(size: Option<i64>) -> Self {
        size.map_or(Self::DYNAMIC, Self)
    }
}

impl PartialEq<i64> for Dim {
    fn eq(&self, size: &i64) -> bool {
        self.get() == Some(*size)
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Some(size) => size.fmt(f),
            None => f.write_str("?"),
        }
    }
}

/// What sort of type a [`Type`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// One number: `f32`.
    Scalar,
    /// An immutable array: `tensor<4x?xf32>`.
    Tensor,
    /// The lanes of a register: `vector<4xf32>`.
    Vector,
    /// A view of memory: `memref<4x4xf32>`.
    MemRef,
    /// `(f32) -> f32`.
    Function,
    /// `tuple<f32, i1>`.
    Tuple,
    /// A [`DialectType`]. See [`Type::downcast`].
    Dialect,
    /// A type that no dialect declares, kept as its text: `!stablehlo.token`.
    Opaque,
}

#[derive(PartialEq, Eq, Hash)]
enum TypeData {
    Numeric { kind: TypeKind, element: Element, shape: SmallVec<[Dim; 4]>, strides: Option<Box<[Dim]>> },
    Function { inputs: Vec<Type>, results: Vec<Type> },
    Tuple(Vec<Type>),
    Dialect { value: DialectValue, representation: Option<Type> },
    Opaque(String),
}

/// The type of a value.
#[derive(Clone, Copy)]
pub struct Type(&'static TypeData);

impl Type {
    /// The most elements that a static shape may have. Byte counts and offsets then cannot overflow.
    pub const MAX_ELEMENTS: i64 = 1 << 39;

    /// The most dimensions that the readers of programs accept.
    pub const MAX_RANK: usize = 64;

    fn intern(data: TypeData) -> Self {
        static TYPES: Lazy<RwLock<FxHashSet<&'static TypeData>>> = Lazy::new(RwLock::default);
        let _postponement = terrace_fork::postpone();
        if let Some(known) = TYPES.read().unwrap_or_else(PoisonError::into_inner).get(&data) {
            return Self(known);
        }
        let mut types = TYPES.write().unwrap_or_else(PoisonError::into_inner);
        let known = types.get(&data).copied().unwrap_or_else(|| Box::leak(Box::new(data)));
        types.insert(known);
        Self(known)
    }

    fn numeric(kind: TypeKind, shape: impl IntoIterator<Item = impl Into<Dim>>, element: Element) -> Self {
        let shape = shape.into_iter().map(Into::into).collect();
        Self::intern(TypeData::Numeric { kind, element, shape, strides: None })
    }

    /// A scalar type.
    pub fn scalar(element: Element) -> Self {
        static SCALARS: Lazy<Vec<Type>> = Lazy::new(|| {
            Element::ALL.iter().map(|&element| Type::numeric(TypeKind::Scalar, [0; 0], element)).collect()
        });
        SCALARS[element as usize]
    }

    /// The type of sizes and positions.
    pub fn index() -> Self {
        Self::scalar(Element::Index)
    }

    /// A tensor type.
    pub fn tensor(shape: impl IntoIterator<Item = impl Into<Dim>>, element: Element) -> Self {
        Self::numeric(TypeKind::Tensor, shape, element)
    }

    /// A vector type.
    pub fn vector(lanes: usize, element: Element) -> Self {
        Self::numeric(TypeKind::Vector, [lanes as i64], element)
    }

    /// The type of a contiguous, row-major buffer.
    pub fn memref(shape: impl IntoIterator<Item = impl Into<Dim>>, element: Element) -> Self {
        Self::numeric(TypeKind::MemRef, shape, element)
    }

    /// The type of a buffer whose elements lie `strides` apart. Strides that are provably row-major are dropped.
    pub fn strided_memref(shape: &[Dim], strides: &[Dim], element: Element) -> Self {
        let contiguous = Self::memref(shape.iter().copied(), element);
        let row_major = contiguous.strides();
        if (0..shape.len()).all(|d| shape[d] == 1 || (strides[d] == row_major[d] && !strides[d].is_dynamic())) {
            return contiguous;
        }
        let (shape, strides) = (shape.into(), Some(strides.into()));
        Self::intern(TypeData::Numeric { kind: TypeKind::MemRef, element, shape, strides })
    }

    /// A function type.
    pub fn function(inputs: impl Into<Vec<Type>>, results: impl Into<Vec<Type>>) -> Self {
        Self::intern(TypeData::Function { inputs: inputs.into(), results: results.into() })
    }

    /// A tuple type.
    pub fn tuple(members: impl Into<Vec<Type>>) -> Self {
        Self::intern(TypeData::Tuple(members.into()))
    }

    /// A type that no dialect declares, from its whole text, such as `!stablehlo.token`.
    pub fn opaque(text: &str) -> Self {
        Self::intern(TypeData::Opaque(text.to_owned()))
    }

    /// What sort of type it is.
    pub fn kind(self) -> TypeKind {
        match self.0 {
            TypeData::Numeric { kind, .. } => *kind,
            TypeData::Function { .. } => TypeKind::Function,
            TypeData::Tuple(_) => TypeKind::Tuple,
            TypeData::Dialect { .. } => TypeKind::Dialect,
            TypeData::Opaque(_) => TypeKind::Opaque,
        }
    }

    /// The value of a dialect's own type, if it is a `T`.
    pub fn downcast<T: DialectType>(self) -> Option<&'static T> {
        match self.0 {
            TypeData::Dialect { value, .. } => value.downcast(),
            _ => None,
        }
    }

    /// The type that holds its values in the interpreter. That is itself, unless a
    /// [dialect says otherwise](DialectType::representation).
    pub fn representation(self) -> Self {
        match self.0 {
            TypeData::Dialect { representation: Some(ty), .. } => *ty,
            _ => self,
        }
    }

    /// Whether it is a scalar type.
    pub fn is_scalar(self) -> bool {
        self.kind() == TypeKind::Scalar
    }

    /// Whether it is a tensor type.
    pub fn is_tensor(self) -> bool {
        self.kind() == TypeKind::Tensor
    }

    /// Whether it is a vector type.
    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::Vector
    }

    /// Whether it is a buffer type.
    pub fn is_memref(self) -> bool {
        self.kind() == TypeKind::MemRef
    }

    /// The element type of a scalar, tensor, vector or buffer.
    #[inline]
    pub fn try_element(self) -> Option<Element> {
        match self.0 {
            TypeData::Numeric { element, .. } => Some(*element),
            _ => None,
        }
    }

    /// The element type.
    ///
    /// # Panics
    /// If the type is not a scalar, tensor, vector or buffer.
    #[track_caller]
    #[inline]
    pub fn element(self) -> Element {
        self.try_element().expect("the type has elements")
    }

    /// The sizes of the dimensions. Types without dimensions have none.
    #[inline]
    pub fn shape(self) -> &'static [Dim] {
        match self.0 {
            TypeData::Numeric { shape, .. } => shape,
            _ => &[],
        }
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(self) -> usize {
        self.shape().len()
    }

    /// Whether no dimension is dynamic.
    pub fn is_static(self) -> bool {
        !self.shape().contains(&Dim::DYNAMIC)
    }

    /// The sizes, if all are static.
    pub fn static_shape(self) -> Option<Vec<i64>> {
        self.shape().iter().map(|dim| dim.get()).collect()
    }

    /// The number of elements, if the shape is static.
    pub fn count(self) -> Option<i64> {
        self.shape().iter().try_fold(1, |count: i64, dim| Some(count.saturating_mul(dim.get()?)))
    }

    /// Whether the static sizes are not negative and multiply to at most [`Self::MAX_ELEMENTS`], zeros aside.
    pub fn is_within_limits(self) -> bool {
        let mut sizes = self.shape().iter().filter_map(|dim| dim.get());
        sizes.clone().all(|size| size >= 0)
            && sizes
                .try_fold(1, |count: i64, size| count.checked_mul(size.max(1)))
                .is_some_and(|n| n <= Self::MAX_ELEMENTS)
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(self) -> bool {
        !matches!(self.0, TypeData::Numeric { strides: Some(_), .. })
    }

    /// The distance in elements between neighbours along each dimension.
    pub fn strides(self) -> Vec<Dim> {
        if let TypeData::Numeric { strides: Some(strides), .. } = self.0 {
            return strides.to_vec();
        }
        let mut strides = vec![Dim::from(1); self.rank()];
        for d in (1..self.rank()).rev() {
            strides[d - 1] = strides[d].zip(self.shape()[d], i64::saturating_mul);
        }
        strides
    }

    /// Whether it holds complex numbers.
    pub fn is_complex(self) -> bool {
        self.try_element().is_some_and(Element::is_complex)
    }

    /// The same kind and shape with other elements.
    pub fn with_element(self, element: Element) -> Self {
        match self.kind() {
            TypeKind::Scalar => Self::scalar(element),
            _ if self.element() == element => self,
            _ if !self.is_contiguous() => Self::strided_memref(self.shape(), &self.strides(), element),
            kind => Self::numeric(kind, self.shape().iter().copied(), element),
        }
    }

    /// The contiguous buffer type of the same shape and elements, or else the tensor type, with another shape.
    pub fn with_shape(self, shape: impl IntoIterator<Item = impl Into<Dim>>) -> Self {
        Self::numeric(if self.is_memref() { TypeKind::MemRef } else { TypeKind::Tensor }, shape, self.element())
    }

    /// The contiguous buffer type of the same shape and elements.
    pub fn to_memref(self) -> Self {
        Self::memref(self.shape().iter().copied(), self.element())
    }

    /// The tensor type of the same shape and elements.
    pub fn to_tensor(self) -> Self {
        Self::tensor(self.shape().iter().copied(), self.element())
    }

    /// Whether values of the two types could have the same shape at run time.
    pub fn shape_may_equal(self, other: Self) -> bool {
        self.rank() == other.rank() && self.shape().iter().zip(other.shape()).all(|(a, b)| a.may_equal(*b))
    }

    /// A function type's inputs, or a tuple's members.
    pub fn inputs(self) -> &'static [Type] {
        match self.0 {
            TypeData::Function { inputs, .. } | TypeData::Tuple(inputs) => inputs,
            _ => &[],
        }
    }

    /// A function type's results.
    pub fn results(self) -> &'static [Type] {
        match self.0 {
            TypeData::Function { results, .. } => results,
            _ => &[],
        }
    }
}

impl From<Element> for Type {
    fn from(element: Element) -> Self {
        Self::scalar(element)
    }
}

impl<T: DialectType> From<T> for Type {
    fn from(value: T) -> Self {
        let representation = value.representation();
        Self::intern(TypeData::Dialect { value: DialectValue::new(T::NAME, value, T::print), representation })
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            TypeData::Numeric { kind: TypeKind::Scalar, element, .. } => element.fmt(f),
            TypeData::Numeric { kind, element, shape, strides } => {
                f.write_str(match kind {
                    TypeKind::Tensor => "tensor<",
                    TypeKind::Vector => "vector<",
                    _ => "memref<",
                })?;
                shape.iter().try_for_each(|dim| write!(f, "{dim}x"))?;
                match strides {
                    Some(strides) => write!(f, "{element}, strided<[{}], offset: ?>>", Separated(strides.iter())),
                    None => write!(f, "{element}>"),
                }
            }
            TypeData::Function { inputs, results } => match results[..] {
                [result] if result.kind() != TypeKind::Function => write!(f, "({}) -> {result}", Separated(inputs)),
                _ => write!(f, "({}) -> ({})", Separated(inputs), Separated(results)),
            },
            TypeData::Tuple(members) => write!(f, "tuple<{}>", Separated(members)),
            TypeData::Dialect { value, .. } => value.fmt(f),
            TypeData::Opaque(text) => f.write_str(text),
        }
    }
}
