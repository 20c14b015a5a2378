//! Several arrays as one value.

use super::{Array, Operand};

/// An array, or any nest of tuples, arrays, `Vec`s and `Option`s of them: the state of a loop, the results of a branch, or the
/// parameters of a gradient. A struct of arrays needs only this one method.
///
/// ```
/// use terrace::array::{Array, Arrays};
///
/// struct Layer {
///     weights: Array,
///     bias: Array,
/// }
///
/// impl Arrays for Layer {
///     fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
///         Self { weights: replace(&self.weights), bias: replace(&self.bias) }
///     }
/// }
/// ```
pub trait Arrays: Sized {
    /// The same structure with each array replaced, always in the same order.
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self;
}

impl Arrays for Array {
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
        replace(self)
    }
}

impl<T: Arrays, const N: usize> Arrays for [T; N] {
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.each_ref().map(|item| item.map(replace))
    }
}

impl<T: Arrays> Arrays for Vec<T> {
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.iter().map(|item| item.map(replace)).collect()
    }
}

impl<T: Arrays> Arrays for Option<T> {
    fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
        self.as_ref().map(|item| item.map(replace))
    }
}

impl Arrays for () {
    fn map(&self, _: &mut dyn FnMut(&Array) -> Array) {}
}

macro_rules! tuples {
    ($(($($ty:ident $position:tt),*))*) => {$(
        impl<$($ty: Arrays),*> Arrays for ($($ty,)*) {
            fn map(&self, replace: &mut dyn FnMut(&Array) -> Array) -> Self {
                ($(self.$position.map(replace),)*)
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

pub(super) fn leaves(arrays: &impl Arrays) -> Vec<Array> {
    let mut found = Vec::new();
    arrays.map(&mut |array| {
        found.push(array.clone());
        array.clone()
    });
    found
}

pub(super) fn operands(arrays: &impl Arrays) -> Vec<Operand> {
    leaves(arrays).into_iter().map(Operand::from).collect()
}

/// The structure of `model`, with the next of `leaves` for each of its arrays.
pub(super) fn refill<T: Arrays>(model: &T, leaves: &mut impl Iterator<Item = Array>) -> T {
    model.map(&mut |_| leaves.next().expect("`Arrays::map` visits as many arrays each time"))
}
