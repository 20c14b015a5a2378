//! Hides data from the optimizer, so that a test made of constants reaches the generated code.
//!
//! Single integers stay, since they may fix a shape or the bounds of a loop.
//!
//! ```text
//! %c = graph.constant dense<[1, 2]> : tensor<2xi32>    =>    %c = graph.opaque_constant dense<[1, 2]> : tensor<2xi32>
//! ```

use terrace_core::{Body, Builder, Result};
use terrace_dialects::graph::OpaqueConstant;

use crate::{Options, Pass};

pub(crate) static HIDE_CONSTANTS: Pass =
    Pass::on_functions("hide-constants", "Makes floating-point and tensor constants opaque to the optimizer", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for constant in body.walk().into_iter().rev() {
        let &[result] = body.results(constant) else { continue };
        let Some((value, ty)) = body.constant_value(result).and_then(|value| Some((value.clone(), value.ty()?))) else {
            continue;
        };
        if ty.element().is_float() || (ty.is_tensor() && ty.rank() > 0) {
            let b = &mut Builder::before(body, constant);
            let hidden = OpaqueConstant::build(b, value);
            b.replace(constant, [hidden]);
        }
    }
    Ok(())
}
