"""Programs at two sizes, of which the second has ten times the steps, the elements or the ops of the first."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
import programs
import varied
from jax import Array, lax
from numpy.random import Generator
from programs import Case, Maker, normal32

FACTOR = 10
Family = Callable[[Generator, int], Case]


def resized(make: Maker, position: int, length: int) -> Family:
    """A program with `length` times the factor as the first dimension of one argument."""

    def case(rng: Generator, factor: int) -> Case:
        function, arguments = make(rng)
        changed = list(arguments)
        changed[position] = np.resize(arguments[position], (length * factor, *arguments[position].shape[1:]))
        return function, tuple(changed)

    return case


def layers(rng: Generator, factor: int) -> Case:
    def forward(x: Array, weights: Array) -> Array:
        for layer in range(len(weights)):
            x = x + jnp.tanh((x - x.mean(-1, keepdims=True)) @ weights[layer])
        return x

    return forward, (normal32(rng, 32, 64), normal32(rng, 12 * factor, 64, 64, scale=0.01))


def long_step(rng: Generator, factor: int) -> Case:
    def run(rates: Array, series: Array) -> Array:
        def step(x: Array, y: Array) -> tuple[Array, None]:
            for stage in range(len(rates)):
                x = rates[stage] * x / (1 + x * x) + y
            return x, None

        return lax.scan(step, 0.0, series)[0]

    return run, (rng.uniform(0.1, 0.9, 30 * factor), rng.normal(size=200))


FAMILIES: dict[str, Family] = {
    "kalman_grad_steps": resized(programs.kalman_grad, -1, 500),
    "lstm_steps": resized(programs.lstm, -1, 100),
    "viterbi_steps": resized(varied.viterbi, -1, 1000),
    "softmax_elements": resized(programs.softmax, 0, 128),
    "mlp_elements": resized(programs.mlp, 0, 96),
    "k_means_elements": resized(varied.k_means_step, 0, 1001),
    "layers_ops": layers,
    "long_step_ops": long_step,
}
