//! The counter-based generator.

use terrace::Element::{BF16, F32, F64};
use terrace::Tensor;
use terrace::array::{Array, Lazy, Random};

use crate::{compilers, numbers};

#[test]
fn the_bits_are_threefry_on_every_backend() {
    for compiler in compilers() {
        let seeds = [0, 0x1319_8A2E_0370_7344_u64].map(|seed| Array::from(Tensor::scalar(seed)));
        let [zero, digits] = Lazy::new(compiler).scope(|| {
            // A fork's key is the block of the inverted number, which reaches any counter.
            let forked = Random::new(&seeds[1]).fork(!0x243F_6A88_85A3_08D3_u64).bits([5]);
            [Random::new(&seeds[0]).bits([1]), forked.equal(Random::new(0xC492_3A9C_483D_F7A0_u64).bits([5])).all(..)]
        });
        // The known answers of Random123.
        assert_eq!(zero.value().unwrap().to_vec::<u64>().unwrap(), [0x6B20_0159_99BA_4EFE]);
        assert_eq!(numbers(&digits), [1.0]);
    }
}

#[test]
fn uniform_numbers_are_the_same_everywhere() {
    let draw = |compiler| {
        let seed = Array::from(Tensor::scalar(7));
        let draws =
            Lazy::new(compiler).scope(|| [F64, F32, BF16].map(|element| Random::new(&seed).uniform(element, [3, 11])));
        draws.each_ref().map(numbers)
    };
    let draws: Vec<_> = compilers().into_iter().map(draw).collect();
    assert!(draws.iter().all(|others| *others == draws[0]));
    assert!(draws[0].iter().flatten().all(|number| (0.0..1.0).contains(number)));
}

#[test]
fn the_distributions_have_their_moments() {
    let moments = Lazy::default().scope(|| {
        let (normal, dice) = (Random::new(1).normal(F32, [100_000]), Random::new(2).integers(6, [100_000]).cast(F32));
        Array::stack(
            &[normal.mean(..), normal.pow(2).mean(..), normal.pow(4).mean(..) / 3, dice.mean(..), dice.max(..)],
            0,
        )
    });
    for (found, expected) in numbers(&moments).into_iter().zip([0.0, 1.0, 1.0, 2.5, 5.0]) {
        assert!((found - expected).abs() < 0.03, "{found} is not {expected}");
    }
}
