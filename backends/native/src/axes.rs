//! How generated code describes a contraction to the runtime.

use terrace_core::{Affine, Body, Element, Result, Scalar, Tensor};
use terrace_dialects::buffer::Contract;

/// The fields of each [`terrace_runtime::Axis`] of a contraction, as an array of those has them.
#[derive(Debug)]
pub enum Axes {
    /// All are known, so they can be a constant.
    Known(Tensor),
    /// The code must compute them.
    Computed(Vec<Affine>),
}

impl Axes {
    /// Those of an op.
    pub fn of(body: &Body, contract: Contract) -> Result<Self> {
        let (sizes, [lhs, rhs, output]) = (contract.sizes(body), contract.strides(body));
        let fields: Vec<_> =
            (0..sizes.len()).flat_map(|axis| [&sizes[axis], &lhs[axis], &rhs[axis], &output[axis]]).cloned().collect();
        Ok(match fields.iter().map(|field| field.as_constant().map(Scalar::index)).collect::<Option<Vec<_>>>() {
            Some(known) => Self::Known(Tensor::from_elements(Element::Index, &[known.len() as i64], known)?),
            None => Self::Computed(fields),
        })
    }
}
