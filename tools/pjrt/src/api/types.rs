//! `PJRT_Buffer_Type`.

use std::ffi::c_int;

use terrace::Element;

use crate::error::{Error, Result};

/// The types in PJRT's order, as MLIR spells them.
const NAMES: &[&str] = &[
    "invalid",
    "i1",
    "i8",
    "i16",
    "i32",
    "i64",
    "ui8",
    "ui16",
    "ui32",
    "ui64",
    "f16",
    "f32",
    "f64",
    "bf16",
    "complex<f32>",
    "complex<f64>",
    "f8E5M2",
    "f8E4M3FN",
    "f8E4M3B11FNUZ",
    "f8E5M2FNUZ",
    "f8E4M3FNUZ",
    "i4",
    "ui4",
    "token",
    "i2",
    "ui2",
    "f8E4M3",
    "f8E3M4",
    "f8E8M0FNU",
    "f4E2M1FN",
    "si1",
    "ui1",
    "f6E2M3FN",
    "f6E3M2FN",
];

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct BufferType(c_int);

impl BufferType {
    pub(super) fn of(element: Element) -> Self {
        Self(NAMES.iter().position(|&name| name == element.name()).unwrap_or(0) as c_int)
    }

    pub(super) fn element(self) -> Result<Element> {
        let name = NAMES.get(self.0 as usize).unwrap_or(&"unknown");
        Element::from_name(name).ok_or_else(|| Error::unimplemented(format!("`{name}` is not a type that Terrace has")))
    }
}
