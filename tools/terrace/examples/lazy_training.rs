//! Trains a small recurrent network to give the sum of the last two numbers that it has seen.
//!
//! Each step looks eager. It draws a batch, runs the network, takes the gradient and applies Adam, and all of that runs as one
//! program, which is compiled once.

use terrace::Element::F32;
use terrace::array::{Array, Lazy, Random, grad, scan};
use terrace::{Error, State, Tensor};

const HIDDEN: i64 = 16;
const BATCH: i64 = 32;
const LENGTH: i64 = 20;
const STEPS: usize = 400;

/// A weight, with Adam's running means of its gradient and of the square of that.
struct Parameter {
    value: State,
    mean: State,
    variance: State,
}

impl Parameter {
    fn new(name: &str, initial: &Array) -> Result<Self, Error> {
        let zeros = Tensor::splat(0.0_f32.into(), &initial.shape()?).map_err(Error::Input)?;
        let [mean, variance] = ["mean", "variance"].map(|part| State::new(format!("{name}.{part}"), zeros.clone()));
        Ok(Self { value: State::new(name, initial.resident()?), mean, variance })
    }

    fn descend(&self, gradient: &Array) {
        let mean = 0.9 * self.mean.read() + 0.1 * gradient;
        let variance = 0.99 * self.variance.read() + 0.01 * gradient * gradient;
        self.value.update(self.value.read() - 0.01 * &mean / (variance.sqrt() + 1e-6));
        self.mean.update(mean);
        self.variance.update(variance);
    }
}

fn loss([input, recurrent, output]: &[Array; 3], numbers: &Array) -> Array {
    let (_, predictions) = scan(Array::zeros(F32, [BATCH, HIDDEN]), numbers.clone(), |hidden, x| {
        let hidden = (x.expand_dims(-1) * input + hidden.matmul(recurrent)).tanh().named("hidden");
        (hidden.clone(), hidden.matmul(output))
    });
    let wanted = numbers.slice(0, 1, LENGTH) + numbers.slice(0, 0, -1);
    (predictions.slice(0, 1, LENGTH) - wanted).pow(2).mean(..)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [input, recurrent, output] = Lazy::default().scope(|| {
        let weights = |number: u64, shape: &[i64]| Random::new(1).fork(number).normal(F32, shape) * 0.2;
        [weights(0, &[HIDDEN]), weights(1, &[HIDDEN, HIDDEN]), weights(2, &[HIDDEN])]
    });
    let parameters = [
        Parameter::new("input", &input)?,
        Parameter::new("recurrent", &recurrent)?,
        Parameter::new("output", &output)?,
    ];
    let step = State::new("step", Tensor::scalar(0_u64));

    let (mut lazy, mut losses) = (Lazy::default(), Vec::new());
    for number in 0..STEPS {
        let loss = lazy.scope(|| {
            let numbers = Random::new(2).fork(step.read()).uniform(F32, [LENGTH, BATCH]) - 0.5;
            let weights = parameters.each_ref().map(|parameter| parameter.value.read());
            let (loss, gradients) = grad(&weights, |weights| loss(weights, &numbers));
            parameters.iter().zip(&gradients).for_each(|(parameter, gradient)| parameter.descend(gradient));
            step.update(step.read() + 1);
            loss
        });
        lazy.check()?;
        losses.push(loss.value()?.to_vec::<f32>()?[0]);
        if number % 100 == 0 || number == STEPS - 1 {
            println!("step {number:3}: loss {:.6}", losses[number]);
        }
    }

    assert!(losses[STEPS - 1] < losses[0] / 100.0, "the loss has not fallen");
    assert_eq!(lazy.compilations(), 1);
    println!("compiled once");
    Ok(())
}
