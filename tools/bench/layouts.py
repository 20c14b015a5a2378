"""Chains of convolutions, each given with channels last and with channels first.

compare.py --terrace PATH --programs layouts dense
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Program = tuple[Callable[..., jax.Array], tuple[Any, ...]]


def chain(
    rng: np.random.Generator, image: str, kernel: str, size: int, channels: list[int], *, residual: bool = False
) -> Program:
    """Convolutions of 3x3 with a bias and a ReLU. A residual chain also adds each layer's input, and pools halfway."""

    def array(order: str, scale: float, **sizes: int) -> Any:
        return (scale * rng.normal(size=[sizes.get(letter, 1) for letter in order])).astype(np.float32)

    def forward(x: jax.Array, *parameters: jax.Array) -> jax.Array:
        for layer, (weights, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
            y = lax.conv_general_dilated(x, weights, (1, 1), "SAME", dimension_numbers=(image, kernel, image)) + bias
            x = jnp.maximum(y + x if residual and y.shape == x.shape else y, 0)
            if residual and layer == len(channels) // 2:
                window = [2 if letter in "HW" else 1 for letter in image]
                x = lax.reduce_window(x, -jnp.inf, lax.max, window, window, "VALID")
        return x

    arguments = [array(image, 1, N=4, H=size, W=size, C=channels[0])]
    for before, after in zip(channels, channels[1:], strict=False):
        arguments += [array(kernel, (9 * before) ** -0.5, H=3, W=3, I=before, O=after), array(image, 0.1, C=after)]
    return forward, tuple(arguments)


CHAINS: dict[str, dict[str, Any]] = {
    "narrow": {"size": 64, "channels": [3, 16, 16, 16, 16]},
    "wide": {"size": 14, "channels": [128, 128, 128, 128, 128]},
    "residual": {"size": 32, "channels": [32, 32, 32, 64, 64, 64], "residual": True},
}
LOOPS: dict[str, Callable[..., Program]] = {}
DENSE = {
    f"{name}_{image.lower()}": partial(chain, image=image, kernel=kernel, **options)
    for name, options in CHAINS.items()
    for image, kernel in [("NHWC", "HWIO"), ("NCHW", "OIHW")]
}
