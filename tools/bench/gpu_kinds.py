"""Kinds of program that fill a GPU only if the compiler finds their parallelism. Each takes its sizes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator
from programs import Case, State, normal32

# Bogacki and Shampine's pair: the weights of the three slopes, and of all four in the error.
STEP_WEIGHTS = 2 / 9, 1 / 3, 4 / 9
ERROR_WEIGHTS = -5 / 72, 1 / 12, 1 / 9, -1 / 8


def running_total(rng: Generator, *shape: int) -> Case:
    return lambda x: x.cumsum(0), (normal32(rng, *shape),)


def linear_filter(rng: Generator, steps: int) -> Case:
    def smooth(decay: Array, signal: Array) -> Array:
        def step(level: Array, x: Array) -> tuple[Array, Array]:
            level = decay * level + (1 - decay) * x
            return level, level

        return lax.scan(step, jnp.float32(0), signal)[1]

    return smooth, (np.array(0.95, np.float32), normal32(rng, steps))


def histogram(rng: Generator, samples: int, bins: int) -> Case:
    return lambda x: jnp.zeros(bins, jnp.int32).at[x].add(1), (rng.integers(0, bins, samples, np.int32),)


def segment_sum(rng: Generator, rows: int, width: int, segments: int) -> Case:
    arguments = normal32(rng, rows, width), rng.integers(0, segments, rows, np.int32)
    return lambda x, ids: jax.ops.segment_sum(x, ids, segments), arguments


def overwrite(rng: Generator, count: int) -> Case:
    arguments = normal32(rng, count), rng.integers(0, count, count, np.int32), normal32(rng, count)
    return lambda x, places, values: x.at[places].set(values), arguments


def argmax(rng: Generator, count: int) -> Case:
    return jnp.argmax, (normal32(rng, count),)


def sort(rng: Generator, *shape: int) -> Case:
    return jnp.sort, (normal32(rng, *shape),)


def top_k(rng: Generator, rows: int, width: int, k: int) -> Case:
    return lambda x: lax.top_k(x, k), (normal32(rng, rows, width),)


def adaptive_solver(rng: Generator, problems: int) -> Case:
    """Van der Pol oscillators, each with its own stiffness and so its own number of steps."""

    def solve(start: Array, stiffness: Array) -> Array:
        def slope(y: Array) -> Array:
            return jnp.stack([y[1], jnp.abs(stiffness) * (1 - y[0] ** 2) * y[1] - y[0]])

        def attempt(state: State) -> State:
            t, dt, y, first = state
            dt = jnp.minimum(dt, 2 - t)
            second = slope(y + dt / 2 * first)
            slopes = [first, second, slope(y + 3 * dt / 4 * second)]
            proposal = y + dt * sum(w * k for w, k in zip(STEP_WEIGHTS, slopes, strict=True))
            slopes.append(slope(proposal))
            error = jnp.linalg.norm(dt * sum(w * k for w, k in zip(ERROR_WEIGHTS, slopes, strict=True))) / 1e-6
            next_dt = dt * jnp.clip(0.9 * error ** (-1 / 3), 0.2, 5)
            t, y, first = (jnp.where(error <= 1, *pair) for pair in [(t + dt, t), (proposal, y), (slopes[3], first)])
            return t, next_dt, y, first

        return lax.while_loop(lambda state: state[0] < 2, attempt, (0.0, 0.01, start, slope(start)))[2]

    return jax.vmap(solve), (rng.normal(size=(problems, 2)), rng.uniform(0.5, 3, problems))


def small_solves(rng: Generator, systems: int, size: int) -> Case:
    def solve(matrix: Array, b: Array) -> Array:
        return jnp.linalg.solve(matrix + 3 * size * jnp.eye(size), b)

    return jax.vmap(solve), (rng.normal(size=(systems, size, size)), rng.normal(size=(systems, size)))


def cholesky(rng: Generator, size: int, *batch: int) -> Case:
    return lambda x: jnp.linalg.cholesky(x + 4 * size * jnp.eye(size)), (rng.normal(size=(*batch, size, size)),)


def triangular_solve(rng: Generator, size: int, columns: int) -> Case:
    def solve(matrix: Array, rhs: Array) -> Array:
        return lax.linalg.triangular_solve(matrix + size * jnp.eye(size), rhs, left_side=True)

    return solve, (rng.normal(size=(size, size)), rng.normal(size=(size, columns)))


def linear_solve(rng: Generator, size: int) -> Case:
    return jnp.linalg.solve, (rng.normal(size=(size, size)), rng.normal(size=size))


def random_walks(rng: Generator, chains: int, steps: int) -> Case:
    """Metropolis chains, each with its own key."""

    def chain(seed: Array, start: Array) -> Array:
        def step(x: Array, key: Array) -> tuple[Array, Array]:
            move, accept = jax.random.split(key)
            proposal = x + jax.random.uniform(move, x.shape, minval=-1, maxval=1)
            x = jnp.where(jnp.log(jax.random.uniform(accept)) < (x @ x - proposal @ proposal) / 2, proposal, x)
            return x, x @ x

        return lax.scan(step, start, jax.random.split(jax.random.key(seed), steps))[1].mean()

    return lambda starts: jax.vmap(chain)(jnp.arange(chains), starts), (rng.normal(size=(chains, 2)),)


def kernel_density(rng: Generator, points: int) -> Case:
    def density(x: Array, samples: Array) -> Array:
        return jnp.exp(-0.5 * ((x[:, None] - samples[None]) ** 2).sum(-1)).mean(1)

    return density, (normal32(rng, points, 3), normal32(rng, points, 3))


def long_attention(rng: Generator, heads: int, length: int, width: int) -> Case:
    def attend(q: Array, k: Array, v: Array) -> Array:
        return jax.nn.softmax(q @ k.transpose(0, 2, 1) / width**0.5) @ v

    return attend, tuple(normal32(rng, heads, length, width) for _ in range(3))


def heat_steps(rng: Generator, rows: int, columns: int, steps: int) -> Case:
    def step(_: Array, u: Array) -> Array:
        around = jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1)
        return u + 0.2 * (around - 4 * u)

    return lambda u: lax.fori_loop(0, steps, step, u), (normal32(rng, rows, columns),)


def many_sums(rng: Generator, size: int, sums: int, steps: int) -> Case:
    """A scan whose state fills most of a block's shared memory, with many reductions in each step."""

    def run(start: Array, inputs: Array) -> Array:
        def step(state: Array, x: Array) -> tuple[Array, Array]:
            state = 0.5 * state + x
            return state, jnp.stack([jnp.abs(state - level).sum() for level in np.linspace(-2, 2, sums)])

        return lax.scan(step, start, inputs)[1]

    return run, (rng.normal(size=size), rng.normal(size=steps))
