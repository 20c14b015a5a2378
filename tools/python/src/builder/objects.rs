//! The parts of the IR as Python holds them.

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use terrace_core::{Affine, Attribute, Block, Dim, Element, Type, Value};

use crate::arrays::element_of;

#[pyclass(frozen, from_py_object, module = "terrace._native")]
#[derive(Clone, Copy)]
pub(crate) struct Handle(pub(super) Value);

/// A region is greater than those around it.
#[pyclass(frozen, eq, ord, from_py_object, module = "terrace._native")]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Region(pub(super) Block);

#[pyclass(frozen, eq, from_py_object, module = "terrace._native")]
#[derive(Clone, PartialEq)]
pub(crate) struct Expression(pub(super) Affine);

#[pyclass(frozen, module = "terrace._native")]
pub(crate) struct Module(pub(crate) terrace::Module);

#[pymethods]
impl Module {
    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

#[derive(FromPyObject, IntoPyObject)]
pub(super) enum Size {
    Static(i64),
    Dynamic(Expression),
}

impl Size {
    pub(super) fn affine(&self) -> Affine {
        match self {
            Self::Static(number) => (*number).into(),
            Self::Dynamic(expression) => expression.0.clone(),
        }
    }
}

impl From<Affine> for Size {
    fn from(size: Affine) -> Self {
        size.as_constant().map_or(Self::Dynamic(Expression(size)), Self::Static)
    }
}

/// NumPy's type of some elements, or `None` for `index`.
pub(super) type Dtype<'py> = Option<Bound<'py, PyArrayDescr>>;

pub(super) fn element(dtype: &Dtype) -> PyResult<Element> {
    dtype.as_ref().map_or(Ok(Element::Index), element_of)
}

/// A type: its elements, and unless it is a scalar its sizes, with `None` for each that only running will tell.
#[derive(FromPyObject)]
pub(super) struct Layout<'py>(Dtype<'py>, Option<Vec<Option<Size>>>);

impl Layout<'_> {
    pub(super) fn ty(&self) -> PyResult<Type> {
        let element = element(&self.0)?;
        let dim = |size: &Option<Size>| size.as_ref().map_or(Dim::DYNAMIC, |size| size.affine().dim());
        Ok(self.1.as_ref().map_or(element.into(), |sizes| Type::tensor(sizes.iter().map(dim), element)))
    }

    pub(super) fn size(&self, dimension: usize) -> Option<Affine> {
        self.1.as_ref()?[dimension].as_ref().map(Size::affine)
    }
}

/// A flag, an integer, a string, a list of integers, or a tuple or dictionary of attributes. A false flag is none.
pub(super) fn attribute(object: &Bound<'_, PyAny>) -> PyResult<Option<Attribute>> {
    if let Ok(flag) = object.extract::<bool>() {
        return Ok(flag.then_some(Attribute::Unit));
    }
    Ok(Some(if let Ok(number) = object.extract::<i64>() {
        number.into()
    } else if let Ok(text) = object.extract::<&str>() {
        text.into()
    } else if let Ok(items) = object.cast::<PyTuple>() {
        Attribute::Array(items.iter().filter_map(|item| attribute(&item).transpose()).collect::<PyResult<_>>()?)
    } else if let Ok(entries) = object.cast::<PyDict>() {
        let mut dictionary = terrace_core::Dictionary::default();
        for (name, entry) in entries {
            if let Some(entry) = attribute(&entry)? {
                dictionary.insert(name.extract()?, entry);
            }
        }
        Attribute::Dictionary(dictionary)
    } else {
        Attribute::Ints(object.extract::<Vec<i64>>()?.into())
    }))
}
