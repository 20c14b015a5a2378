"""Loops that people write every day: filters, optimizers, rollouts, samplers and dynamic programs."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator
from programs import Case, Maker, State, member, normal32, with_gradient

LOOPS: dict[str, Maker] = {}
DENSE: dict[str, Maker] = {}


@member(LOOPS)
def biquad(rng: Generator) -> Case:
    """A second-order filter over a second of sound."""

    def apply(b: Array, a: Array, signal: Array) -> Array:
        def step(state: State, x: Array) -> tuple[State, Array]:
            y = b[0] * x + state[0]
            return (b[1] * x - a[0] * y + state[1], b[2] * x - a[1] * y), y

        return lax.scan(step, (jnp.float32(0), jnp.float32(0)), signal)[1]

    return apply, (np.float32([0.2, 0.4, 0.2]), np.float32([-0.4, 0.2]), normal32(rng, 44_100))


@member(LOOPS)
def advantages(rng: Generator) -> Case:
    """Generalized advantage estimation, backward over the episodes of 24 environments."""

    def estimate(rewards: Array, values: Array, dones: Array) -> Array:
        def step(state: State, transition: State) -> tuple[State, Array]:
            advantage, next_value = state
            reward, value, done = transition
            error = reward + 0.99 * next_value * (1 - done) - value
            advantage = error + 0.99 * 0.95 * (1 - done) * advantage
            return (advantage, value), advantage

        return lax.scan(step, (jnp.zeros_like(values[0]), values[-1]), (rewards, values, dones), reverse=True)[1]

    dones = np.asarray(rng.uniform(size=(2048, 24)) < 0.01, np.float32)
    return estimate, (normal32(rng, 2048, 24), normal32(rng, 2048, 24), dones)


@member(LOOPS)
def selective_scan(rng: Generator) -> Case:
    """The recurrence of a state-space layer."""

    def layer(x: Array, step_sizes: Array, decay: Array, b: Array, c: Array) -> Array:
        def step(hidden: Array, inputs: State) -> tuple[Array, Array]:
            x, dt, b, c = inputs
            hidden = jnp.exp(dt[:, None] * decay) * hidden + (dt * x)[:, None] * b
            return hidden, hidden @ c

        return lax.scan(step, jnp.zeros_like(decay), (x, jax.nn.softplus(step_sizes), b, c))[1]

    decay = -np.abs(normal32(rng, 96, 16))
    return layer, (
        normal32(rng, 400, 96),
        normal32(rng, 400, 96),
        decay,
        normal32(rng, 400, 16),
        normal32(rng, 400, 16),
    )


@member(LOOPS)
def adam_fit(rng: Generator) -> Case:
    """Three hundred steps of Adam on a damped sine."""

    def fit(start: Array, times: Array, observed: Array) -> Array:
        def loss(p: Array) -> Array:
            return jnp.mean((p[0] * jnp.exp(-p[1] * times) * jnp.sin(p[2] * times + p[3]) - observed) ** 2)

        def step(t: Array, state: State) -> State:
            p, mean, square = state
            gradient = jax.grad(loss)(p)
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            return p - 0.01 * mean / (1 - 0.9**t) / (jnp.sqrt(square / (1 - 0.999**t)) + 1e-8), mean, square

        return lax.fori_loop(1, 301, step, (start, jnp.zeros(4), jnp.zeros(4)))[0]

    times = np.linspace(0, 5, 250)
    observed = 2 * np.exp(-0.4 * times) * np.sin(3 * times + 0.5) + 0.1 * rng.normal(size=250)
    return fit, (np.array([1.0, 0.2, 2.7, 0.0]), times, observed)


@member(LOOPS)
def cart_poles(rng: Generator) -> Case:
    """A batch of rollouts of a linear policy, each until its pole falls."""

    def episode(state: Array, policy: Array) -> Array:
        def step(carry: State) -> State:
            (x, speed, angle, spin), t = carry
            force = 10 * jnp.tanh(policy @ carry[0])
            push = (force + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
            torque = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (2 / 3 - 0.045 * jnp.cos(angle) ** 2)
            slope = jnp.stack([speed, push - 0.045 * torque * jnp.cos(angle), spin, torque])
            return jnp.stack([x, speed, angle, spin]) + 0.02 * slope, t + 1

        return lax.while_loop(lambda carry: (jnp.abs(carry[0][2]) < 0.21) & (carry[1] < 200), step, (state, 0))[1]

    return jax.vmap(episode), (rng.uniform(-0.05, 0.05, (500, 4)), rng.normal(size=(500, 4)))


@member(LOOPS)
def mandelbrot(rng: Generator) -> Case:
    def escape_time(cx: Array, cy: Array) -> Array:
        def step(state: State) -> State:
            x, y, count = state
            return x * x - y * y + cx, 2 * x * y + cy, count + 1

        return lax.while_loop(lambda s: (s[0] ** 2 + s[1] ** 2 < 4) & (s[2] < 60), step, (cx, cy, 0))[2]

    return jax.vmap(escape_time), (rng.uniform(-2, 0.6, 9001), rng.uniform(-1.2, 1.2, 9001))


@member(LOOPS)
def time_warping(rng: Generator) -> Case:
    def distance(first: Array, second: Array) -> Array:
        def next_row(above: Array, x: Array) -> tuple[Array, None]:
            def cell(left: Array, column: State) -> tuple[Array, Array]:
                total = column[0] + jnp.minimum(left, column[1])
                return total, total

            row = lax.scan(cell, jnp.inf, (jnp.abs(x - second), jnp.minimum(above[:-1], above[1:])))[1]
            return jnp.concatenate([jnp.full(1, jnp.inf), row]), None

        return lax.scan(next_row, jnp.full(len(second) + 1, jnp.inf).at[0].set(0), first)[0][-1]

    return distance, (rng.normal(size=300), rng.normal(size=350))


@member(LOOPS)
def sinkhorn(rng: Generator) -> Case:
    def transport_cost(sources: Array, targets: Array) -> Array:
        cost = jnp.sum((sources[:, None] - targets[None]) ** 2, -1) / 0.5

        def step(_: Array, potentials: State) -> State:
            f = -jax.nn.logsumexp(potentials[1] - cost, 1)
            return f, -jax.nn.logsumexp(f[:, None] - cost, 0) - 0.2

        f, g = lax.fori_loop(0, 50, step, (jnp.zeros_like(cost[:, 0]), jnp.zeros_like(cost[0])))
        return jnp.sum(jnp.exp(f[:, None] + g - cost) * cost)

    return transport_cost, (normal32(rng, 90, 2), normal32(rng, 110, 2))


@member(LOOPS)
def epidemic_grad(rng: Generator) -> Case:
    """A compartment model with six age groups, fitted to daily cases."""

    def error(contacts: Array, rates: Array, cases: Array) -> Array:
        def day(state: State, observed: Array) -> tuple[State, Array]:
            susceptible, exposed, infectious = state
            infections = susceptible * -jnp.expm1(-contacts @ infectious)
            onsets = rates[0] * exposed
            state = susceptible - infections, exposed + infections - onsets, (1 - rates[1]) * infectious + onsets
            return state, jnp.sum((jnp.log(onsets + 1e-9) - observed) ** 2)

        return lax.scan(day, (jnp.ones(6), jnp.full(6, 1e-4), jnp.full(6, 1e-4)), cases)[1].sum()

    return with_gradient((error, (rng.uniform(0, 0.08, (6, 6)), np.array([0.3, 0.2]), rng.normal(-7, 1, (730, 6)))), 2)


@member(LOOPS)
def wave(rng: Generator) -> Case:
    """A membrane with fixed edges, and the sound at one point of it."""

    def simulate(height: Array, speed: Array) -> Array:
        def step(state: State, _: None) -> tuple[State, Array]:
            before, now = state
            p = jnp.pad(now, 1)
            after = 2 * now - before + speed * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * now)
            return (now, after), after[40, 60]

        return lax.scan(step, (height, height), length=250)[1]

    return simulate, (normal32(rng, 120, 150), np.asarray(rng.uniform(0.1, 0.3, (120, 150)), np.float32))
