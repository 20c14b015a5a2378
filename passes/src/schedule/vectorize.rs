//! Turns nests into loops over vectors and scalars.
//!
//! ```text
//! structured.nest (%i < 18) {            scan.for %i = 0 to 16 step 4 {
//!   %x = buffer.load %a[%i]                %x = buffer.load %a[%i] as vector<4xf32>
//!   buffer.store %x, %b[%i]          =>    buffer.store %x, %b[%i] }
//! }                                      ... and elements 16 and 17 as scalars
//! ```
//!
//! One dimension goes across the lanes. If it is not reduced, each lane does what one point would, so results keep
//! their bits. If it is, each lane accumulates apart, which is legal only where the terms may be regrouped. A long sum
//! of floats is then also cut into blocks, whose results are added with compensation.
//!
//! `linear` analyses a nest, `strategy` chooses how to loop, and `emit` writes the loops.

use terrace_core::{Body, Builder, Result};
use terrace_dialects::structured::Nest;

use super::emit;
use super::linear::Kernel;
use super::strategy::Strategy;
use crate::{Options, Pass, PassOption, stages};

pub(crate) static VECTORIZE: Pass =
    Pass::on_functions("vectorize", "Turns structured ops into loops over vectors and scalars", run)
        .takes(&stages::BUFFERS)
        .leaves(&stages::SCHEDULED)
        .with_options(&[
            PassOption::overriding("width", "vector-bytes"),
            PassOption::flag("reassociate", true, "Whether sums and products of floats may be regrouped"),
        ]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // Inner nests go first, so that an outer one finds only loops in its body.
    for nest in body.find::<Nest>().into_iter().rev() {
        let kernel = Kernel::new(body, nest)?.merged(body);
        let strategy =
            Strategy::choose(body, &kernel, options.target().vector_bytes as usize, options.flag("reassociate"));
        emit::loops(&mut Builder::before(body, nest), &kernel, &strategy);
        body.erase(nest);
    }
    Ok(())
}
