"""Small models: loops whose states grow, products large enough for the 8-bit kernels, and random operators."""

import itertools

import numpy as np
import pytest
import terrace
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper, parser

from .judge import on_onnx_runtime, on_terrace


def model(text, **constants):
    parsed = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {text}')
    parsed.graph.initializer.extend(numpy_helper.from_array(np.asarray(it), name) for name, it in constants.items())
    return parsed


def assert_agrees(parsed, **arguments):
    arguments = {name: np.asarray(it) for name, it in arguments.items()}
    for got, want in zip(on_terrace(parsed, arguments), on_onnx_runtime(parsed, arguments), strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert_allclose(got, want, rtol=1e-5 if want.dtype.kind == "f" else 0)


def loop(start, state, step, finish="y = Identity(last)"):
    """A loop of `n` steps over one state, whose `step` makes `next` from `state` and a `piece` like `x`."""
    return model(
        f"""main (int64 n, float[a, b] x) => (y) {{
        {start}
        last = Loop<body = step (int64 i, bool holds, {state} state) => (bool more, {state} next) {{
            more = Identity(holds)
            real = Cast<to = 1>(i)
            piece = Add(x, real)
            {step}
        }}>(n, "", start)
        {finish}
    }}""",
        zero=0,
        two=2,
        back=-1,
        ones=[1],
        ends=[2**40],
    )


TENSOR, SEQUENCE = "float[]", "seq(float[])"
SAME, EMPTY = "start = Identity(x)", "start = SequenceEmpty()"
APPEND, STACK = "next = SequenceInsert(state, piece)", "y = ConcatFromSequence<axis = 0, new_axis = 1>(last)"
GROWING = {
    "rows": loop(SAME, TENSOR, "next = Concat<axis = 0>(state, piece)"),
    "columns": loop(SAME, TENSOR, "next = Concat<axis = 1>(state, piece, x)"),
    "at the front": loop(SAME, TENSOR, "next = Concat<axis = 0>(piece, state)"),
    "read in each step": loop(SAME, TENSOR, "m = ReduceMean(state, ones)  next = Concat<axis = 1>(state, m)"),
    "changed in each step": loop(SAME, TENSOR, "m = Neg(state)  next = Concat<axis = 0>(m, piece)"),
    "shrinking": loop(SAME, TENSOR, "m = Concat<axis = 1>(state, piece)  next = Slice(m, ones, ends, ones)"),
    "stacked": loop(EMPTY, SEQUENCE, APPEND, STACK),
    "joined": loop(EMPTY, SEQUENCE, APPEND, "y = ConcatFromSequence<axis = -1>(last)"),
    "counted": loop(EMPTY, SEQUENCE, APPEND, "y = SequenceLength(last)"),
    "inserted first": loop(EMPTY, SEQUENCE, "next = SequenceInsert(state, piece, zero)", STACK),
    "built on its last": loop(
        "start = SequenceConstruct(x, x)",
        SEQUENCE,
        "p = SequenceAt(state, back)  q = SequenceAt(state, i)  m = Sum(p, q)  next = SequenceInsert(state, m)",
        "rest = SequenceErase(last, zero)  y = ConcatFromSequence<axis = 0>(rest)",
    ),
    "in every other step": loop(
        EMPTY,
        SEQUENCE,
        f"""r = Mod(i, two)  even = Equal(r, zero)
        next = If<then_branch = a () => ({SEQUENCE} longer) {{ longer = SequenceInsert(state, piece) }},
                  else_branch = b () => ({SEQUENCE} same) {{ same = Identity(state) }}>(even)""",
        STACK,
    ),
    "nested": loop(
        SAME,
        TENSOR,
        """next = Loop<body = inner (int64 j, bool on, float[] s) => (bool go, float[] t) {
            go = Identity(on)  t = Concat<axis = 0>(s, piece) }>(i, "", state)""",
    ),
}


@pytest.mark.parametrize("name", GROWING)
@pytest.mark.parametrize("steps", [1, 2, 21])
def test_a_state_may_grow(name, steps):
    assert_agrees(GROWING[name], n=steps, x=np.arange(6, dtype=np.float32).reshape(2, 3))


@pytest.mark.parametrize("name", ["rows", "columns", "counted", "built on its last"])
def test_a_growing_loop_may_take_no_step(name):
    assert_agrees(GROWING[name], n=0, x=np.ones((2, 3), np.float32))


def test_a_growing_loop_stops_at_its_condition_and_gives_rows():
    decoder = model(
        """main (int64[2] prompt) => (tokens, sums) {
        tokens, sums = Loop<body = step (int64 i, bool[] on, int64[] seen) => (bool[] more, int64[] next, int64[] sum) {
            sum = ReduceSum(seen)
            next = Concat<axis = 0>(seen, sum)
            more = Less(sum, limit)
        }>("", yes, prompt)
    }""",
        limit=1000,
        yes=[True],
    )
    assert_agrees(decoder, prompt=[1, 2])


def test_a_sequence_in_a_loop_must_keep_one_shape():
    step = "one = Reshape(i, ones)  part = Slice(x, one, ends)  next = SequenceInsert(state, part)"
    ragged = loop(EMPTY, SEQUENCE, step, "y = ConcatFromSequence<axis = 0>(last)")
    with pytest.raises(terrace.Error, match="must have one shape"):
        on_terrace(ragged, {"n": np.int64(2), "x": np.ones((3, 3), np.float32)})


def any_bytes(rng, dtype, *shape):
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))


def of_bytes(operator, x, w, zeros, constant, dynamic, **attributes):
    """The result of a node whose second factor may be a constant, and whose first may have dynamic sizes."""
    arrays = {"x": x, "w": w, "zx": zeros[0], "zw": zeros[1]}
    given = {name: it for name, it in arrays.items() if not (constant and "w" in name)}
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(it.dtype), [None] * it.ndim if dynamic and name == "x" else it.shape
        )
        for name, it in given.items()
    ]
    constants = [numpy_helper.from_array(it, name) for name, it in arrays.items() if name not in given]
    node, result = helper.make_node(operator, arrays, ["y"], **attributes), helper.make_empty_tensor_value_info("y")
    parsed = helper.make_model(helper.make_graph([node], "bytes", inputs, [result], constants))
    remarks = []
    compiled = terrace.compile(parsed.SerializeToString(), remarks=remarks.append)
    assert not [remark for remark in remarks if "runs of four" in remark or "fixed strides" in remark]
    return compiled(*given.values())


# ONNX Runtime saturates on some processors, so NumPy is the judge.
KINDS = list(itertools.product([np.uint8, np.int8], [np.uint8, np.int8], [False, True], [False, True]))


@pytest.mark.parametrize(("left", "right", "constant", "dynamic"), KINDS)
@pytest.mark.parametrize(("depth", "columns"), [(64, 128), (37, 50)])
def test_products_of_bytes_are_exact(left, right, constant, dynamic, depth, columns):
    rng = np.random.default_rng(0)
    x, w = any_bytes(rng, left, 2, 19, depth), any_bytes(rng, right, depth, columns)
    zeros = any_bytes(rng, left), any_bytes(rng, right, columns)
    want = (x.astype(np.int32) - zeros[0]) @ (w.astype(np.int32) - zeros[1])
    assert_array_equal(of_bytes("MatMulInteger", x, w, zeros, constant, dynamic), want)


@pytest.mark.parametrize(("left", "right", "constant", "dynamic"), KINDS)
@pytest.mark.parametrize(("channels", "groups"), [(3, 1), (8, 2)])
def test_convolutions_of_bytes_are_exact(left, right, constant, dynamic, channels, groups):
    rng = np.random.default_rng(0)
    x, w = any_bytes(rng, left, 2, channels * groups, 9, 11), any_bytes(rng, right, 64, channels, 3, 3)
    zeros = any_bytes(rng, left), any_bytes(rng, right, 64)
    padded = np.pad(x.astype(np.int32) - zeros[0], [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2]
    weights = (w.astype(np.int32) - zeros[1][:, None, None, None]).reshape(groups, -1, channels, 3, 3)
    want = np.einsum("bgchwij,gfcij->bgfhw", windows.reshape(2, groups, channels, 5, 11, 3, 3), weights)
    got = of_bytes("ConvInteger", x, w, zeros, constant, dynamic, pads=[1] * 4, strides=[2, 1], group=groups)
    assert_array_equal(got, want.reshape(2, 64, 5, 11))


def draw(nodes, seed=0, backend="cranelift", **constants):
    parsed = model(f"main () => (y) {{ {nodes} }}", **constants)
    return terrace.compile(parsed.SerializeToString(), seed=seed, backend=backend)()


MANY = 100_000
DISTRIBUTIONS = {
    f"y = RandomNormal<shape = [{MANY}], mean = 1.0, scale = 3.0>()": (1, 3),
    "y = RandomNormalLike<dtype = 11>(chances)": (0, 1),
    f"y = RandomUniform<shape = [{MANY}], low = -1.0, high = 3.0>()": (1, 4 / 12**0.5),
    "y = RandomUniformLike<dtype = 10>(chances)": (0.5, 1 / 12**0.5),
    "y = Bernoulli(chances)": (0.2, 0.4),
    f"y = Multinomial<sample_size = {MANY}>(logits)": (1.4, 0.84**0.5),
    "y = Dropout(chances, ratio, yes)": (0.2, 0.1),
}


@pytest.mark.parametrize("node", DISTRIBUTIONS)
def test_random_operators_have_their_distributions(node):
    logits = np.float32([[np.log(3), -np.inf, np.log(7)]])
    draws = draw(node, chances=np.full(MANY, 0.2, np.float32), logits=logits, ratio=np.float32(0.2), yes=True)
    (mean, deviation), draws = DISTRIBUTIONS[node], draws.astype(np.float64)
    assert draws.size == MANY
    assert_allclose([draws.mean(), draws.std()], [mean, deviation], atol=0.015 * deviation)


def test_the_seed_decides_the_numbers():
    node = "y = RandomUniform<shape = [3, 5]>()"
    assert_array_equal(draw(node, seed=7), draw(node, seed=7, backend="interp"))
    assert not np.intersect1d(draw(node, seed=7), draw(node, seed=2**64 - 1)).size
    with pytest.raises(ValueError, match="the seed"):
        draw(node, seed=-1)


def test_nodes_and_steps_draw_apart_unless_they_name_one_seed():
    pair = "a = RandomNormal<shape = [9] {0}>()  b = RandomNormal<shape = [9] {0}>()  y = Equal(a, b)"
    assert not draw(pair.format("")).any()
    assert draw(pair.format(", seed = 2.0")).all()
    steps = """y = Loop<body = step (int64 i, bool on) => (bool more, float[] row) {
        more = Identity(on)  row = RandomUniform<shape = [4], seed = 1.0>() }>(n, "")"""
    assert np.unique(draw(steps, n=5)).size == 20


def test_the_faint_bins_of_a_steady_signal_are_not_rounded_to_zero():
    window = np.float32(0.5 - 0.5 * np.cos(np.float32(2 * np.pi / 20) * np.arange(20, dtype=np.float32)))
    levels = np.random.default_rng(0).normal(size=(500, 1)).astype(np.float32)
    spectra = draw("y = STFT(signal, step, window)", signal=np.repeat(levels, 20, 1), step=5, window=window)
    assert_allclose(spectra[:, 0, :, 0], levels * np.fft.rfft(np.float64(window)).real, rtol=1e-5)


@pytest.mark.parametrize("batch", [1, 8, 21])
def test_a_recurrence_with_packed_weights_runs_in_tiles_of_rows(batch):
    rng = np.random.default_rng(0)
    weights = {name: np.float32(rng.normal(0, 0.1, (1, 512, size))) for name, size in [("w", 16), ("r", 128)]}
    layer = model("main (float[t, n, 16] x) => (y) { y = LSTM<hidden_size = 128>(x, w, r) }", **weights)
    arguments = {"x": np.float32(rng.normal(size=(5, batch, 16)))}
    assert_allclose(on_terrace(layer, arguments)[0], on_onnx_runtime(layer, arguments)[0], atol=1e-5)
