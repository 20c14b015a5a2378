//! What a backend gives, and the runtime's spelling of the IR's types.

use terrace_core::{Diagnostic, Dim, Element, Tensor, Type};
use terrace_runtime::call::{self, ArrayType, DYNAMIC, Frame};

/// Machine code with all that it needs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Program {
    /// How to call it.
    pub frame: Frame,
    /// The functions and the small constants. It may be loaded at any multiple of 64.
    pub image: Vec<u8>,
    /// The large constants.
    pub constants: Vec<Tensor>,
    /// What each global starts as.
    pub globals: Vec<Tensor>,
    /// The error for each status from 1 on.
    pub failures: Vec<Diagnostic>,
    /// The kernels, if they have been compiled for CUDA.
    pub ptx: Option<String>,
}

/// An element type as the runtime knows it.
#[inline]
pub fn runtime_element(element: Element) -> call::Element {
    call::Element::from_index(element as usize).expect("the runtime lists the IR's element types")
}

#[inline]
pub(crate) fn ir_element(element: call::Element) -> Element {
    Element::ALL[element.index()]
}

/// The type of a scalar, vector, tensor or memref as the runtime knows it.
pub fn array_type(ty: Type) -> ArrayType {
    let shape = ty.shape().iter().map(|size| size.get().unwrap_or(DYNAMIC)).collect();
    ArrayType { element: runtime_element(ty.element()), shape }
}

pub(crate) fn tensor_type(ty: &ArrayType) -> Type {
    let shape = ty.shape.iter().map(|&size| if size == DYNAMIC { Dim::DYNAMIC } else { size.into() });
    Type::tensor(shape, ir_element(ty.element))
}

/// One of the runtime's errors, which have no location.
pub fn diagnostic(error: call::Error) -> Diagnostic {
    Diagnostic::new(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runtime_agrees_with_the_ir_on_types() {
        for &element in Element::ALL {
            let ty = Type::tensor([Dim::DYNAMIC, 3.into()], element);
            let converted = array_type(ty);
            assert_eq!(converted.to_string(), ty.to_string());
            assert_eq!(converted.element.bytes(), element.bytes());
            assert_eq!(tensor_type(&converted), ty);
        }
        let byte = runtime_element(Element::I8);
        assert!(byte.array_bytes(&[Type::MAX_ELEMENTS]).is_some());
        assert!(byte.array_bytes(&[Type::MAX_ELEMENTS + 1]).is_none());
    }
}
