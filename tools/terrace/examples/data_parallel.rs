//! Takes the gradient of a small network on a batch that is spread over the ranks, and checks that it is the gradient that
//! one process gets from the whole batch.
//!
//! ```sh
//! cargo build --features mpi --example data_parallel
//! mpirun -n 2 target/debug/examples/data_parallel
//! ```

use terrace::Element::F64;
use terrace::array::{Array, Lazy, Random, Reduction, grad};

const BATCH: i64 = 25;
const FEATURES: i64 = 6;
const HIDDEN: i64 = 8;

/// The part of the mean squared error that some rows of the batch contribute. The hidden layer is centred on the mean of
/// the whole batch, so `total` must add up a sum over these rows with those over the others.
fn loss([first, second]: &[Array; 2], inputs: &Array, targets: &Array, total: impl Fn(Array) -> Array) -> Array {
    let hidden = inputs.matmul(first).tanh();
    let centred = &hidden - total(hidden.sum(0)) / BATCH as f64;
    (centred.matmul(second) - targets).pow(2).sum(..) / BATCH as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (rank, ranks) = (terrace::rank()? as i64, terrace::ranks()? as i64);
    let over_ranks = |part: Array| part.all_reduce(Reduction::Sum);

    let mut lazy = Lazy::default();
    let (shared, single) = lazy.scope(|| {
        let draw = |number: u64, shape: &[i64]| Random::new(7).fork(number).normal(F64, shape);
        let weights = [draw(0, &[FEATURES, HIDDEN]), draw(1, &[HIDDEN])];
        let (inputs, targets) = (draw(2, &[BATCH, FEATURES]), draw(3, &[BATCH]));

        let shard = |rows: &Array| rows.slice(0, BATCH * rank / ranks, BATCH * (rank + 1) / ranks);
        let (_, own) = grad(&weights, |weights| loss(weights, &shard(&inputs), &shard(&targets), over_ranks));
        let (_, single) = grad(&weights, |weights| loss(weights, &inputs, &targets, |sum| sum));
        (own.map(over_ranks), single)
    });
    lazy.check()?;

    for (shared, single) in shared.iter().zip(&single) {
        for (found, expected) in shared.value()?.to_vec::<f64>()?.into_iter().zip(single.value()?.to_vec::<f64>()?) {
            assert!(expected != 0.0 && (found - expected).abs() < 1e-12, "the gradient has {found} for {expected}");
        }
    }
    println!("rank {rank} of {ranks} has the gradient of a single process");
    Ok(())
}
