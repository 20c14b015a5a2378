"""Some of the programs as a PyTensor user would write them. Each takes the arguments of its namesake in JAX."""

from collections.abc import Callable
from typing import Any

import pytensor
import pytensor.tensor as pt

Variable = Any


def scan(step: Callable[..., object], sequence: Variable, *initial: Variable) -> Variable:
    return pytensor.scan(step, sequences=[sequence], outputs_info=list(initial), return_updates=False)


def garch(theta: Variable, returns: Variable) -> list[Variable]:
    def step(r: Variable, variance: Variable) -> list[Variable]:
        return [theta[0] + theta[1] * r * r + theta[2] * variance, -0.5 * (pt.log(variance) + r * r / variance)]

    return [scan(step, returns, pt.ones((), "float64"), None)[1].sum()]


def garch_grad(theta: Variable, returns: Variable) -> list[Variable]:
    (value,) = garch(theta, returns)
    return [value, pytensor.grad(value, theta)]


def kalman(transition: Variable, noise: Variable, loading: Variable, observed: Variable) -> list[Variable]:
    def step(y: Variable, mean: Variable, cov: Variable) -> list[Variable]:
        mean = transition @ mean
        cov = transition @ cov @ transition.T + pt.diag(noise)
        variance = loading @ cov @ loading + 0.5
        gain = cov @ loading / variance
        error = y - loading @ mean
        term = -0.5 * (pt.log(variance) + error**2 / variance)
        return [mean + gain * error, cov - pt.outer(gain, gain) * variance, term]

    return [scan(step, observed, pt.zeros(4), pt.eye(4), None)[2].sum()]


def hmm(log_transition: Variable, means: Variable, observed: Variable) -> list[Variable]:
    def step(y: Variable, alpha: Variable) -> Variable:
        return pt.logsumexp(alpha[:, None] + log_transition, axis=0) - 0.5 * (y - means) ** 2

    return [pt.logsumexp(scan(step, observed, pt.zeros(8))[-1])]


def arma(ar: Variable, ma: Variable, series: Variable) -> list[Variable]:
    def step(y: Variable, past: Variable, errors: Variable) -> list[Variable]:
        error = y - ar @ past - ma @ errors
        return [pt.concatenate([y[None], past[:-1]]), pt.concatenate([error[None], errors[:-1]]), error]

    return [pt.mean(scan(step, series, pt.zeros_like(ar), pt.zeros_like(ma), None)[2] ** 2)]


def softmax(x: Variable) -> list[Variable]:
    return [pt.special.softmax(x, axis=-1)]


def logistic_grad(weights: Variable, features: Variable, labels: Variable) -> list[Variable]:
    logits = features @ weights
    loss = pt.sum(pt.softplus(logits) - labels * logits)
    return [loss, pytensor.grad(loss, weights)]


PROGRAMS: dict[str, Callable[..., list[Variable]]] = {
    program.__name__: program for program in (garch, garch_grad, kalman, hmm, arma, softmax, logistic_grad)
}
