//! Hides data from the optimizer, so that a test made of constants reaches the generated code.
//!
//! Single integers stay, since they may fix a shape or the bounds of a loop.
//!
//! ```text
//! %c = graph.constant dense<[1, 2]> : tensor<2xi32>    =>    %c = graph.opaque_constant dense<[1, 2]> : tensor<2xi32>
//! ```

use terrace_core::{Body, Builder, Result};
use terrace_dialects::graph::{Constant, OpaqueConstant};

use crate::{Options, Pass};

pub(super) static HIDE_CONSTANTS: Pass =
    Pass::on_functions("hide-constants", "Makes floating-point and tensor constants opaque to the optimizer", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for constant in body.find::<Constant>().into_iter().rev() {
        let ty = body.ty(constant.result(body));
        if ty.element().is_float() || (ty.is_tensor() && ty.rank() > 0) {
            let value = constant.value(body);
            let b = &mut Builder::before(body, constant);
            let hidden = OpaqueConstant::build(b, value);
            b.replace(constant, [hidden]);
        }
    }
    Ok(())
}
