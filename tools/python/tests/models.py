"""The programs that the tests check and that `tools/bench/frontends.py` times."""

from typing import Any

import numpy as np


def kalman_log_likelihood(parameters: Any, observations: Any) -> Any:
    """Of a linear Gaussian state-space model, in JAX."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.linalg import cho_solve

    transition, design, state_noise, noise = parameters

    def step(belief: Any, observed: Any) -> Any:
        mean, covariance = transition @ belief[0], transition @ belief[1] @ transition.T + state_noise
        factor = jnp.linalg.cholesky(design @ covariance @ design.T + noise)
        residual, gain = observed - design @ mean, cho_solve((factor, True), design @ covariance).T
        surprise = residual @ cho_solve((factor, True), residual) / 2 + jnp.log(jnp.diag(factor)).sum()
        return (mean + gain @ residual, covariance - gain @ design @ covariance), -surprise

    return jax.lax.scan(step, (jnp.zeros(len(transition)), jnp.eye(len(transition))), observations)[1].sum()


def kalman_arguments(states: int, observed: int, steps: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    transition = 0.9 * np.linalg.qr(random.normal(size=(states, states)))[0]
    parameters = transition, random.normal(size=(observed, states)), 0.1 * np.eye(states), 0.5 * np.eye(observed)
    return parameters, random.normal(size=(steps, observed))


def hierarchical_model(groups: int, observations: int) -> Any:
    """A regression whose intercepts and slopes vary by group. The true mean slope is 2."""
    import pymc as pm

    random = np.random.default_rng(0)
    group, x = random.integers(groups, size=observations), random.normal(size=observations)
    y = random.normal(1, 0.5, groups)[group] + random.normal(2, 0.3, groups)[group] * x + random.normal(0, 0.5, len(x))
    with pm.Model() as model:
        mean, spread = pm.Normal("mean", 0, 5, shape=2), pm.HalfNormal("spread", 1, shape=2)
        effects = pm.Normal("effects", mean, spread, shape=(groups, 2))
        pm.Normal("y", effects[group, 0] + effects[group, 1] * x, pm.HalfNormal("noise", 1), observed=y)
    return model


def time_series_model(steps: int) -> Any:
    """ARMA(1, 1), whose errors a scan recovers. The true coefficients are 0.7 and 0.3."""
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    shocks, y = np.random.default_rng(0).normal(0, 0.5, steps), np.zeros(steps)
    for t in range(1, steps):
        y[t] = 0.7 * y[t - 1] + 0.3 * shocks[t - 1] + shocks[t]
    with pm.Model() as model:
        coefficients = [pm.Uniform(name, -1, 1) for name in ("ar", "ma")]
        errors = pytensor.scan(
            lambda before, now, error, ar, ma: now - ar * before - ma * error,
            sequences=[{"input": pt.as_tensor(y), "taps": [-1, 0]}],
            outputs_info=[pt.zeros((), "float64")],
            non_sequences=coefficients,
            return_updates=False,
        )
        pm.Potential("errors", pm.logp(pm.Normal.dist(0, pm.HalfNormal("noise", 1)), errors))
    return model
