"""More benchmark programs, of shapes that those of programs.py lack: odd sizes, nested loops, integer states."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import cho_solve
from numpy.random import Generator
from programs import Case, Maker, State, member, normal32, with_gradient

LOOPS: dict[str, Maker] = {}
DENSE: dict[str, Maker] = {}


def weights(rng: Generator, *shape: int) -> np.ndarray:
    """Weights that keep the scale of their input. The last dimension is the output's."""
    return normal32(rng, *shape, scale=float(np.prod(shape[:-1])) ** -0.5)


def conv(image: Array, kernel: Array, stride: int = 1, groups: int = 1, layout: str = "NHWC") -> Array:
    numbers = (layout, {"NHWC": "HWIO", "NCHW": "OIHW"}[layout], layout)
    return lax.conv_general_dilated(
        image, kernel, (stride, stride), "SAME", dimension_numbers=numbers, feature_group_count=groups
    )


@member(LOOPS)
def vector_kalman(rng: Generator) -> Case:
    def log_likelihood(transition: Array, noise: Array, loading: Array, observed: Array) -> Array:
        def step(state: State, y: Array) -> tuple[State, Array | None]:
            mean, cov = state
            mean = transition @ mean
            cov = transition @ cov @ transition.T + jnp.diag(noise)
            factor = jnp.linalg.cholesky(loading @ cov @ loading.T + 0.5 * jnp.eye(3))
            gain = cho_solve((factor, True), loading @ cov).T
            error = y - loading @ mean
            state = mean + gain @ error, cov - gain @ loading @ cov
            return state, -0.5 * error @ cho_solve((factor, True), error) - jnp.log(jnp.diag(factor)).sum()

        return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), observed)[1].sum()

    transition = 0.7 * np.eye(4) + 0.05 * rng.normal(size=(4, 4))
    return log_likelihood, (transition, rng.uniform(0.1, 1, 4), rng.normal(size=(3, 4)), rng.normal(size=(1000, 3)))


@member(LOOPS)
def vector_kalman_grad(rng: Generator) -> Case:
    return with_gradient(vector_kalman(rng), 3)


@member(LOOPS)
def viterbi(rng: Generator) -> Case:
    def best_path(log_transition: Array, log_emission: Array, symbols: Array) -> State:
        def forward(score: Array, symbol: Array) -> tuple[Array, Array]:
            candidates = score[:, None] + log_transition
            return candidates.max(0) + log_emission[:, symbol], candidates.argmax(0)

        def backward(state: Array, pointers: Array) -> tuple[Array, Array]:
            return pointers[state], state

        score, pointers = lax.scan(forward, jnp.zeros(13), symbols)
        return score.max(), lax.scan(backward, score.argmax(), pointers, reverse=True)[1]

    tables = np.log(rng.dirichlet(np.ones(13), 13)), np.log(rng.dirichlet(np.ones(29), 13))
    return best_path, (*tables, rng.integers(0, 29, 1500))


@member(LOOPS)
def edit_distance(rng: Generator) -> Case:
    def distance(word: Array, text: Array) -> Array:
        def next_row(above: Array, letter: Array) -> tuple[Array, None]:
            def cell(left: Array, column: State) -> tuple[Array, Array]:
                diagonal, up, other = column
                cost = jnp.minimum(jnp.minimum(left, up) + 1, diagonal + (letter != other))
                return cost, cost

            first = above[0] + 1
            rest = lax.scan(cell, first, (above[:-1], above[1:], word))[1]
            return jnp.concatenate([first[None], rest]), None

        return lax.scan(next_row, jnp.arange(len(word) + 1, dtype=jnp.int32), text)[0][-1]

    return distance, (rng.integers(0, 4, 257, np.int32), rng.integers(0, 4, 411, np.int32))


@member(LOOPS)
def arma(rng: Generator) -> Case:
    """Two windows that shift by one at each step."""

    def squared_error(ar: Array, ma: Array, series: Array) -> Array:
        def step(state: State, y: Array) -> tuple[State, Array]:
            past, errors = state
            error = y - ar @ past - ma @ errors
            return (jnp.concatenate([y[None], past[:-1]]), jnp.roll(errors, 1).at[0].set(error)), error

        return jnp.mean(lax.scan(step, (jnp.zeros_like(ar), jnp.zeros_like(ma)), series)[1] ** 2)

    return squared_error, (rng.normal(size=25) / 25, rng.normal(size=7) / 14, rng.normal(size=4000))


@member(LOOPS)
def holt_winters_grad(rng: Generator) -> Case:
    """A ring of seasonal terms, of which each step updates one."""

    def squared_error(rates: Array, seasons: Array, series: Array) -> Array:
        def step(state: State, y: Array) -> tuple[State, Array]:
            t, level, trend, seasons = state
            season = seasons[t % 52]
            error = y - level - trend - season
            seasons = seasons.at[t % 52].set(season + rates[2] * error)
            return (t + 1, level + trend + rates[0] * error, trend + rates[1] * error, seasons), error**2

        return lax.scan(step, (0, series[0], 0.0, seasons), series)[1].sum()

    return with_gradient((squared_error, (np.array([0.3, 0.02, 0.1]), rng.normal(size=52), rng.normal(size=2000))), 2)


@member(LOOPS)
def heat(rng: Generator) -> Case:
    def diffuse(plate: Array, rate: Array) -> Array:
        def step(_: Array, u: Array) -> Array:
            laplacian = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
            return u.at[1:-1, 1:-1].add(rate * laplacian)

        return lax.fori_loop(0, 200, step, plate)

    return diffuse, (rng.uniform(size=(67, 93)), np.array(0.2))


@member(LOOPS)
def burgers(rng: Generator) -> Case:
    """A stencil on a ring."""

    def advance(velocity: Array) -> object:
        def step(u: Array, _: None) -> tuple[Array, Array]:
            left, right = jnp.roll(u, 1), jnp.roll(u, -1)
            u = u - 0.05 * u * (right - left) + 0.2 * (left - 2 * u + right)
            return u, jnp.abs(u).max()

        return lax.scan(step, velocity, length=1000)

    return advance, (normal32(rng, 501),)


@member(LOOPS)
def batched_gru(rng: Generator) -> Case:
    def states(w_input: Array, w_hidden: Array, bias: Array, sequence: Array) -> Array:
        def step(hidden: Array, x: Array) -> tuple[Array, Array]:
            xr, xz, xn = jnp.split(x @ w_input + bias, 3)
            hr, hz, hn = jnp.split(hidden @ w_hidden, 3)
            keep = jax.nn.sigmoid(xz + hz)
            hidden = keep * hidden + (1 - keep) * jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
            return hidden, hidden

        return lax.scan(step, jnp.zeros(96, jnp.float32), sequence)[1]

    arguments = weights(rng, 40, 288), weights(rng, 96, 288), normal32(rng, 288), normal32(rng, 12, 100, 40)
    return jax.vmap(states, (None, None, None, 0)), arguments


@member(LOOPS)
def lorenz_ensemble(rng: Generator) -> Case:
    def trajectory_end(start: Array, rho: Array) -> Array:
        def slope(point: Array) -> Array:
            x, y, z = point
            return jnp.array([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z])

        def step(_: Array, point: Array, dt: float = 0.005) -> Array:
            return point + dt * slope(point + dt / 2 * slope(point))

        return lax.fori_loop(0, 400, step, start)

    return jax.vmap(trajectory_end), (rng.normal(size=(203, 3)), rng.uniform(20, 30, 203))


@member(LOOPS)
def n_body(rng: Generator) -> Case:
    def simulate(position: Array, velocity: Array, mass: Array) -> object:
        def step(state: State, _: None, dt: float = 0.002) -> tuple[State, None]:
            position, velocity = state
            offset = position[None] - position[:, None]
            squared = jnp.sum(offset**2, -1) + 0.05
            velocity = velocity + dt * jnp.sum(offset * (mass / (squared * jnp.sqrt(squared)))[..., None], 1)
            return (position + dt * velocity, velocity), None

        return lax.scan(step, (position, velocity), length=150)[0]

    return simulate, (rng.normal(size=(45, 3)), rng.normal(size=(45, 3)), rng.uniform(0.1, 1, 45))


@member(LOOPS)
def implicit_euler(rng: Generator) -> Case:
    """Newton's method, to convergence, inside each step."""

    def integrate(forcing: Array) -> Array:
        def step(y: Array, force: Array, dt: float = 0.1) -> tuple[Array, Array]:
            def residual(z: Array) -> Array:
                return z - y - dt * (force - z**3 - jnp.sin(z))

            def improve(state: State) -> State:
                value, slope = jax.value_and_grad(residual)(state[0])
                return state[0] - value / slope, jnp.abs(value)

            y = lax.while_loop(lambda state: state[1] > 1e-10, improve, (y, 1.0))[0]
            return y, y

        return lax.scan(step, 0.0, forcing)[1]

    return integrate, (3 * rng.normal(size=1000),)


@member(LOOPS)
def metropolis(rng: Generator) -> Case:
    """A random walk over the weights of a logistic regression, which counts the moves that it accepts."""

    def sample(features: Array, signs: Array, moves: Array, thresholds: Array) -> State:
        def log_density(w: Array) -> Array:
            return jax.nn.log_sigmoid(signs * (features @ w)).sum() - 0.5 * w @ w

        def step(state: State, draw: State) -> tuple[State, Array]:
            w, density, accepted = state
            proposal = w + draw[0]
            proposed = log_density(proposal)
            accept = jnp.log(draw[1]) < proposed - density
            w = jnp.where(accept, proposal, w)
            return (w, jnp.where(accept, proposed, density), accepted + accept), w

        start = jnp.zeros(5)
        (_, _, accepted), chain = lax.scan(step, (start, log_density(start), 0), (moves, thresholds))
        return chain, accepted

    data = rng.normal(size=(117, 5)), rng.choice([-1.0, 1.0], 117)
    return sample, (*data, rng.normal(size=(1000, 5)) / 6, rng.uniform(size=1000))


@member(DENSE)
def batch_norm(rng: Generator) -> Case:
    def normalize(x: Array, gain: Array, bias: Array) -> State:
        mean, variance = x.mean(0), x.var(0)
        return jax.nn.relu((x - mean) / jnp.sqrt(variance + 1e-5) * gain + bias), mean, variance

    return normalize, (normal32(rng, 4099, 301), normal32(rng, 301), normal32(rng, 301))


@member(DENSE)
def k_means_step(rng: Generator) -> Case:
    def update(points: Array, centres: Array) -> State:
        nearest = jnp.sum((points[:, None] - centres[None]) ** 2, -1).argmin(1)
        sums = jax.ops.segment_sum(points, nearest, len(centres))
        return sums / jnp.maximum(jnp.bincount(nearest, length=len(centres)), 1)[:, None], nearest

    return update, (rng.normal(size=(5003, 19)), rng.normal(size=(50, 19)))


@member(DENSE)
def kernel_regression(rng: Generator) -> Case:
    def predict(queries: Array, points: Array, values: Array) -> Array:
        closeness = jnp.exp(-2 * jnp.sum((queries[:, None] - points[None]) ** 2, -1))
        return closeness @ values / closeness.sum(1)

    return predict, (normal32(rng, 1001, 3), normal32(rng, 1500, 3), normal32(rng, 1500))


@member(DENSE)
def edges(rng: Generator) -> Case:
    """Sobel's stencil, and the local maxima of its magnitude."""

    def detect(image: Array) -> Array:
        p = jnp.pad(image, 1, mode="edge")
        down, across = p[:-2] + 2 * p[1:-1] + p[2:], p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
        strength = jnp.sqrt((down[:, 2:] - down[:, :-2]) ** 2 + (across[2:] - across[:-2]) ** 2)
        return strength / (1 + lax.reduce_window(strength, -jnp.inf, lax.max, (3, 3), (1, 1), "SAME"))

    return detect, (normal32(rng, 719, 1279),)


@member(DENSE)
def strided_conv(rng: Generator) -> Case:
    """The stem of an image classifier, with channels first."""

    def forward(x: Array, k1: Array, k2: Array) -> Array:
        x = jax.nn.relu(conv(x, k1, stride=2, layout="NCHW"))
        return jax.nn.relu(conv(x, k2, stride=2, layout="NCHW"))

    kernels = normal32(rng, 48, 3, 7, 7, scale=0.08), normal32(rng, 96, 48, 3, 3, scale=0.05)
    return forward, (normal32(rng, 2, 3, 131, 157), *kernels)


@member(DENSE)
def grouped_conv(rng: Generator) -> Case:
    def forward(x: Array, narrow: Array, grouped: Array, widen: Array) -> Array:
        y = jax.nn.relu(conv(jax.nn.relu(conv(x, narrow)), grouped, groups=16))
        return jax.nn.relu(x + conv(y, widen))

    kernels = weights(rng, 1, 1, 256, 128), weights(rng, 3, 3, 8, 128), weights(rng, 1, 1, 128, 256)
    return forward, (normal32(rng, 2, 28, 28, 256), *kernels)


@member(DENSE)
def depthwise_conv(rng: Generator) -> Case:
    def forward(x: Array, widen: Array, depthwise: Array, narrow: Array) -> Array:
        y = jax.nn.relu6(conv(jax.nn.relu6(conv(x, widen)), depthwise, groups=144))
        return x + conv(y, narrow)

    kernels = weights(rng, 1, 1, 24, 144), weights(rng, 3, 3, 1, 144), weights(rng, 1, 1, 144, 24)
    return forward, (normal32(rng, 2, 57, 57, 24), *kernels)


@member(DENSE)
def transformer_block(rng: Generator) -> Case:
    def forward(x: Array, w_qkv: Array, w_out: Array, w_up: Array, w_down: Array) -> Array:
        q, k, v = jnp.unstack((jax.nn.standardize(x) @ w_qkv).reshape(*x.shape[:2], 3, 6, 32), axis=2)
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * 32**-0.5
        scores = jnp.where(jnp.tri(x.shape[1], dtype=bool), scores, -jnp.inf)
        x = x + jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape) @ w_out
        return x + jax.nn.gelu(jax.nn.standardize(x) @ w_up) @ w_down

    shapes = (192, 576), (192, 192), (192, 768), (768, 192)
    return forward, (normal32(rng, 2, 197, 192), *(weights(rng, *shape) for shape in shapes))


@member(DENSE)
def decode_step(rng: Generator) -> Case:
    """Products with three rows: a gated layer of a language model, and its choice of tokens."""

    def forward(x: Array, w_gate: Array, w_up: Array, w_down: Array, embeddings: Array) -> State:
        x = x + (jax.nn.silu(x @ w_gate) * (x @ w_up)) @ w_down
        logits = x @ embeddings.T
        return logits.argmax(-1), jax.nn.logsumexp(logits, -1)

    layer = weights(rng, 384, 1000), weights(rng, 384, 1000), weights(rng, 1000, 384)
    return forward, (normal32(rng, 3, 384), *layer, normal32(rng, 4001, 384, scale=0.05))


@member(DENSE)
def classifier_grad(rng: Generator) -> Case:
    def loss(w1: Array, b1: Array, w2: Array, w3: Array, x: Array, labels: Array) -> Array:
        logits = jnp.tanh(jnp.tanh(x @ w1 + b1) @ w2) @ w3
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    parameters = weights(rng, 433, 300), normal32(rng, 300), weights(rng, 300, 100), weights(rng, 100, 10)
    return with_gradient((loss, (*parameters, normal32(rng, 250, 433), rng.integers(0, 10, 250))), 4)


@member(DENSE)
def conv_grad(rng: Generator) -> Case:
    def loss(k1: Array, k2: Array, x: Array) -> Array:
        return jnp.mean(conv(jnp.tanh(conv(x, k1)), k2, stride=2) ** 2)

    arguments = weights(rng, 3, 3, 3, 32), weights(rng, 3, 3, 32, 64), normal32(rng, 8, 32, 32, 3)
    return with_gradient((loss, arguments), 2)


@member(DENSE)
def message_passing(rng: Generator) -> Case:
    """A layer of a graph network: a gather along the edges, and a scatter to their ends."""

    def forward(nodes: Array, mixing: Array, senders: Array, receivers: Array, strengths: Array) -> Array:
        received = jnp.zeros_like(nodes).at[receivers].add(nodes[senders] * strengths[:, None])
        return jax.nn.relu(nodes + received @ mixing)

    ends = rng.integers(0, 2708, (2, 30011), np.int32)
    return forward, (normal32(rng, 2708, 48), weights(rng, 48, 48), *ends, normal32(rng, 30011))
