"""The mode as a whole: branches, state, compilations, fallbacks and extension."""

import copy
import inspect
import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import terrace
import terrace.pytensor
from harness import MODES, REFERENCE, assert_same, check, check_raises, numbers, with_gradients
from pytensor import ifelse
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, Op
from pytensor.printing import Print
from pytensor.raise_op import Assert, CheckAndRaise
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from terrace.pytensor import FallbackWarning

pytestmark = pytest.mark.filterwarnings("ignore::terrace.pytensor.FallbackWarning")

LENIENT = [terrace.pytensor.mode(), terrace.pytensor.mode(specialize=False)]


class InPython(Op):
    def __init__(self, function):
        self.function, self.calls = function, 0

    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        self.calls += 1
        outputs[0][0] = self.function(inputs[0])


def test_only_the_branch_that_is_taken_runs():
    def write(x, i):
        return ifelse(i < x.shape[0], [x[i] * x, x[5]], [x[:1], Assert("never")(x[0], i > 50)])

    check(write, numbers(7), 2, also=[(numbers(2), 60)])
    check_raises(AssertionError, write, numbers(2), 3, match="never")
    check_raises(IndexError, write, numbers(2), 1)


def test_work_that_both_branches_need_runs_once():
    x, shared, lazy = pt.scalar(), InPython(np.exp), InPython(np.sin)
    y = shared(x)
    function = pytensor.function([x], ifelse(x > 0, lazy(y), ifelse(x > -1, y, -y)) + y, mode="TERRACE")
    assert_same([function(-2.0), function(0.0), function(1.0)], [0.0, 2.0, np.sin(np.e) + np.e])
    assert (shared.calls, lazy.calls) == (3, 1)


def test_a_condition_wraps_around_as_its_integers_do():
    def write(n):
        return [ifelse(n + 1 > n, n, -n), pt.maximum(n + 1, 0) > n]

    check(write, 5, also=[(2**63 - 1,)])


def test_the_gradient_of_a_branch():
    check(with_gradients(lambda x: ifelse(x > 0, x + 1, pt.exp(x))), 3.0, also=[(-3.0,)])


def test_results_are_copies():
    x = pt.vector()
    array = numbers(3)
    first, second = pytensor.function([x], [ifelse(x[0] < 9, x, -x), x], mode="TERRACE")(array)
    assert not (np.shares_memory(first, array) or np.shares_memory(second, array) or np.shares_memory(first, second))


def test_checks_raise_their_own_exceptions():
    class Negative(ValueError):
        pass

    def write(x):
        return CheckAndRaise(Negative, 'é "quoted"\n')(x, pt.all(x > 0)) * 2

    check(write, np.ones(2))
    check_raises(Negative, write, -np.ones(2), match='é "quoted"')


def test_graphs_as_ops():
    a, b = pt.vector(), pt.scalar()
    op = OpFromGraph([a, b], [pt.exp(a) * b, a.sum()])
    check(with_gradients(lambda x, y: op(*op(x, y))), numbers(3), 0.5)
    check(lambda x, y: pt.vectorize(op, "(n),()->(n),()")(x, y), numbers(2, 3), numbers(2))


def test_inner_graphs_are_stabilized_and_left_as_they_were():
    xs = pt.vector()
    ys = pytensor.map(lambda x: pt.log(1 + pt.exp(x)), [xs], return_updates=False)
    before = pytensor.dprint(ys, file="str")
    assert pytensor.function([xs], ys, mode="TERRACE")([1000.0]) == 1000
    assert pytensor.dprint(ys, file="str") == before


def test_shared_variables():
    a, b, x = pytensor.shared(np.zeros(1)), pytensor.shared(np.ones(2)), pt.scalar()
    function = pytensor.function([x], a.sum(), updates={a: b, b: pt.concatenate([a, x[None]])}, mode="TERRACE")
    assert [function(n) for n in range(1, 6)] == [0, 2, 1, 4, 4]
    a.set_value(np.full(9, 2.0))
    assert function(0) == 18


def test_no_inputs_no_outputs_and_scalars():
    assert pytensor.function([], pt.arange(3) * 2, mode="TERRACE")().tolist() == [0, 2, 4]
    assert pytensor.function([], [], mode="TERRACE")() == []
    x = pytensor.scalar.float64()
    result = pytensor.function([x], x * 2, mode="TERRACE")(2)
    assert type(result) is np.float64 and result == 4


def test_large_constants():
    table = numbers(300, 40)
    check(lambda i: pt.as_tensor(table.T)[:, i] + pt.as_tensor(table)[i], 7)


def test_a_shape_whose_count_is_beyond_any_integer():
    x = pt.vector()
    with pytest.raises(terrace.CompileError, match="(?s)too many elements.*test_linker.py"):
        pytensor.function([x], x.reshape((2**39, 2**39)), mode="TERRACE")


def test_new_shapes_stop_compiling():
    x, y = pt.matrix(), pt.vector()
    function = pytensor.function([x, y], x.sum(0) + y.sum(), mode="TERRACE")
    compilations = []
    for m, n, k in [(2, 3, 1), (2, 3, 1), (4, 3, 1), (5, 3, 1), (2, 3, 1), (1, 2, 1), (6, 6, 6), (0, 1, 0)]:
        assert_same([function(np.ones((m, n)), np.ones(k))], [np.full(n, m + k, float)])
        compilations.append(function.vm.jit_fn.compilations)
    assert compilations == [1, 1, 2, 2, 2, 3, 3, 3]


def test_trusted_inputs_are_still_checked():
    x = pt.tensor(shape=(None, 2))
    function = pytensor.function([x], x * 2, mode="TERRACE", trust_input=True)
    for _ in range(2):
        for bad in [np.ones(2), np.ones((2, 3)), np.ones((2, 2), "f4")]:
            with pytest.raises(TypeError):
                function(bad)
        assert function(np.ones((2, 2))).sum() == 8


def test_pickles_and_copies():
    total, x = pytensor.shared(0.0), pt.vector()
    mode = terrace.pytensor.mode(backend="interp", strict=True)
    function = pytensor.function([x], total + 0, updates={total: total + x.sum()}, mode=mode)
    function([1.0])
    for other in [pickle.loads(pickle.dumps(function)), copy.deepcopy(function)]:
        assert [other([2.0, 3.0]), other([])] == [1, 6]
        assert other.maker.linker.options == {"backend": "interp"}
    assert function.copy(swap={total: pytensor.shared(10.0)})([1.0]) == 10
    assert (function.copy()([1.0]), total.get_value()) == (1, 2)


@pytest.mark.parametrize("optimizer", [None, "fast_compile", "fast_run"])
def test_the_linker_with_other_rewrites(optimizer):
    def write(x, w):
        return pytensor.scan(lambda row, h, w: pt.tanh(w @ h) + row, [x], [x[0]], [w], return_updates=False)[-1]

    check(
        with_gradients(write),
        numbers(4, 2),
        numbers(2, 2),
        modes=[Mode(terrace.pytensor.TerraceLinker(strict=True), optimizer)],
    )


def test_a_fallback_is_named_in_a_warning_or_an_error():
    x = pt.matrix()
    outputs = [pt.linalg.expm(x - x) + 1, pt.unique(x)]
    with pytest.warns(FallbackWarning, match="(?=.*Expm)(?=.*Unique)") as caught:
        function = pytensor.function([x], outputs, mode="TERRACE")
        assert_same(function(np.eye(2)), [np.eye(2) + 1, np.array([0.0, 1])])
    assert len(caught) == 1 and caught[0].filename == __file__
    with pytest.raises(terrace.CompileError, match="(?=.*Expm)(?=.*Unique)"):
        pytensor.function([x], outputs, mode=MODES[0])


def test_a_fallback_in_a_scan():
    def write(xs):
        def step(x, h):
            return InPython(np.cumsum)(h * x), InPython(np.unique)(x)

        return pytensor.scan(step, [xs], [xs[0], None], return_updates=False)

    check(write, numbers(4, 3), modes=LENIENT)


def test_printing_happens_once_a_step(capsys):
    xs = pt.lvector()
    pytensor.function([xs], pytensor.map(Print("x"), [xs], return_updates=False), mode="TERRACE")([4, 4, 5])
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["4", "4", "5"]


def test_what_a_fallback_raises_comes_back_as_itself():
    raised = KeyError("mine")

    def fail(_):
        raise raised

    x = pt.scalar()
    with pytest.raises(KeyError) as caught:
        pytensor.function([x], InPython(fail)(x) + 1, mode="TERRACE")(1.0)
    assert caught.value is raised
    with pytest.raises(TypeError, match="InPython"):
        pytensor.function([x], InPython(np.atleast_1d)(x) + 1, mode="TERRACE")(1.0)


@pytest.mark.parametrize(
    "dtype, result", [("float64", 1 + 2j), ("int64", 1.5), ("int8", 300), ("float32", 1e300), ("float64", None)]
)
def test_a_fallback_may_not_lose_part_of_its_result(dtype, result):
    x = pt.scalar(dtype=dtype)
    with pytest.raises(TypeError, match=f"InPython.*{dtype} cannot hold"):
        pytensor.function([x], InPython(lambda _: result)(x), mode="TERRACE")(1)


@pytest.mark.parametrize("dtype, result", [("float64", 2 + 0j), ("int8", 2.0), ("float32", 0.1), ("float32", np.nan)])
def test_a_fallback_may_give_another_type_that_fits(dtype, result):
    wanted = np.array(np.real(result), dtype)
    check(InPython(lambda _: result), np.ones((), dtype), expected=lambda _: [wanted], modes=LENIENT)


def negated(parent):
    class Negated(parent):
        gufunc_spec = None

        def perform(self, node, inputs, outputs):
            super().perform(node, inputs, outputs)
            outputs[0][0] = -outputs[0][0]

    return Negated


def test_a_subclass_that_overrides_perform_falls_back():
    def write(x):
        product = negated(pt.math.Dot)()
        batched = Blockwise(product, signature="(m,k),(k,n)->(m,n)")(pt.stack([x, x]), pt.stack([x, -x]))
        return [negated(pt.extra_ops.CumOp)(axis=0)(x), product(x, x), batched]

    def wanted(x):
        return [-x.cumsum(0), -x @ x, np.stack([-x @ x, x @ x])]

    # PyTensor's own rewrites would take some of these for their parents.
    check(write, numbers(2, 2), expected=wanted, modes=[Mode(terrace.pytensor.TerraceLinker(), None)])


def test_a_subclass_that_overrides_impl_falls_back():
    class Shifted(pytensor.scalar.Sin):
        nfunc_spec = None

        def impl(self, x):
            return np.sin(x) + 1

    # The constructor's arguments differ between releases.
    op = copy.copy(pytensor.scalar.sin)
    op.__class__ = Shifted
    check(Elemwise(op), numbers(3), expected=lambda x: [np.sin(x) + 1], modes=LENIENT)


def test_a_subclass_that_computes_the_same_is_compiled():
    class Named(pt.extra_ops.CumOp):
        def __str__(self):
            return "named"

    check(Named(axis=0), numbers(3))


def test_an_op_without_a_rule_for_complex_numbers_falls_back():
    def write(z, x, i):
        return [pt.sort(z * x) + 1, ifelse(x[0] > 0, z, -z)[i:, None][[0]]]

    check(write, np.array([3j, -2 + 1j]), numbers(2), 1, modes=LENIENT)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_random_variables_draw_what_they_do_in_other_modes():
    def draws(mode):
        stream, start = pt.random.RandomStream(1), pt.vector()
        walk, updates = pytensor.scan(lambda x: stream.normal(x, 1), None, [start], n_steps=4)
        function = pytensor.function([start], [walk, stream.gamma(2, scale=1, size=3)], updates=updates, mode=mode)
        return [*function(np.zeros(2)), *function(np.zeros(3))]

    assert_same(draws("TERRACE"), draws(REFERENCE))


def test_rules_for_new_ops():
    class Cube(InPython):
        pass

    @terrace.pytensor.register(Cube)
    def cube(_, node, x):
        if x.rank > 1:
            raise terrace.pytensor.Unsupported
        return x * x * x

    op = Cube(lambda x: x**3)
    check(op, numbers(3), expected=lambda x: [x**3])
    assert op.calls == 0
    check(op, numbers(2, 2), expected=lambda x: [x**3], modes=LENIENT)
    assert op.calls == 2


def with_rule(rule):
    class Custom(InPython):
        pass

    terrace.pytensor.register(Custom)(lambda _, node, x: rule(x))
    return Custom(None)


def test_a_rule_applies_functions_by_name():
    apply = terrace.pytensor.apply
    op = with_rule(lambda x: terrace.pytensor.where(x < 0, apply("sinh", x), apply("gammainc", 1, apply("sqrt", x))))
    check(op, np.array([-2.0, 4.0]), expected=lambda _: [np.array([np.sinh(-2), -np.expm1(-2)])])


@pytest.mark.parametrize(
    "rule, message",
    [
        (lambda x: x + x.astype("int8"), "have different types"),
        (lambda x: terrace.pytensor.apply("nothing", x), "there is no function `nothing`"),
        (lambda x: terrace.pytensor.apply("exp", x, x), "there is no op `graph.exp` with 2"),
        (lambda x: terrace.pytensor.apply("betainc", x), "`betainc` takes 3 operands"),
    ],
)
def test_the_mistake_of_a_rule_is_an_error_at_the_node(rule, message):
    x = pt.vector()
    with pytest.raises(terrace.CompileError, match=f"(?s){message}.*`Custom`, at .*test_linker.py"):
        pytensor.function([x], with_rule(rule)(x), mode="TERRACE")


def test_a_failed_check_names_the_line_of_its_node():
    x, i = pt.vector(), pt.lscalar()
    element = x[i]
    line = inspect.currentframe().f_lineno - 1
    with pytest.raises(IndexError) as caught:
        pytensor.function([x, i], element + 1, mode="TERRACE")([1.0], 1)
    assert caught.value.__notes__[-1] == f"It was made at {__file__}:{line}"


def test_sizes_that_are_equal_by_construction_need_no_check():
    x = pt.vector()
    function = pytensor.function([x], (x[1:] - x[:-1]).reshape((-1, 1)), mode=MODES[1])
    assert function([1.0, 3.0, 7.0]).tolist() == [[2], [4]]
    assert "scan.assert" not in function.vm.jit_fn.text
