"""Rewards: a Python function of a window's summaries, or arithmetic in text."""

import ast
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..support.checks import choice, shown
from ..support.identity import parameters_of
from .expressions import NUMPY, Formula, formula, names_in, parse
from .units import NONE, as_quantity

SUMMARIES = ("trace", "spikes", "stimulus", "common_noise", "shared_spikes")
BY_PHASE = ("trace", "spikes")  # in episodes, `spikes_choice` is the count in the phase "choice"
EVERY_WINDOW = "by_window"  # and `spikes_by_window`, which only a function may read, is that in each window
BLOCK_CELLS = 2**15
EXPRESSION_BLOCKS = 4  # threads queue for the interpreter between operations that are too short
Reward = Callable[..., Any]
FOLDS: dict[str, Any] = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}
_FUNCTIONS = ("abs", "sqrt", "exp", "log", "tanh", "sin", "cos", "sign", "clip", *FOLDS)
_TESTS = {  # in a reward each gives 0.0 or 1.0, so that they can be added and negated
    "Gt": np.greater, "GtE": np.greater_equal, "Lt": np.less, "LtE": np.less_equal, "Eq": np.equal,
    "NotEq": np.not_equal, "And": np.logical_and, "Or": np.logical_or, "Not": np.logical_not,
}  # fmt: skip


def summary_and_phase(name: str) -> tuple[str, str]:
    """The summary in a name that a reward reads, and the phase of an episode that it asks for, or ""."""
    summary, _, phase = name.partition("_")
    return (summary, phase) if summary in BY_PHASE and phase else (name, "")


def _fold(name: str, array: Any) -> Any:
    """The sum, mean, min or max over the neurons."""
    return getattr(np, name)(np.ascontiguousarray(array), axis=-1, keepdims=True)


def _dot(left: Any, right: Any) -> Any:
    """BLAS rounds by the size of the block; einsum gives each window the same sum in any block."""
    return np.einsum("...i,...i->...", left, right)[..., None]


def _rows(table: Any, index: Any) -> Any:
    """The table's row for each window's index."""
    if np.any(index != np.floor(index)):
        raise IndexError("an index must be a whole number")
    return table.reshape(len(table), -1)[index[..., 0].astype(np.intp)]


def syntax(fold: Any = _fold, dot: Any = _dot, rows: Any = _rows) -> dict[str, Any]:
    """What each function and operator of a text reward means, as a table for `formula`.

    This is the only statement of it. It uses NumPy's element-wise functions, slices, and the three steps
    given. So it also runs on stand-ins for arrays that note those steps, which is how learning compiles it.
    """

    def subscript(array: Any, index: Any) -> Any:
        if isinstance(index, slice):
            if max(index.start or 0, (index.stop or 0) - 1) >= array.shape[-1]:
                raise IndexError(f"a slice reaches past the {array.shape[-1]} values")
            return array[..., index]
        if isinstance(index, float) and index.is_integer():
            return array[..., int(index), None]
        return rows(array, index)

    def matmul(left: Any, right: Any) -> Any:
        if left.shape[-1:] != right.shape[-1:]:
            raise ValueError(f"@ joins {left.shape[-1:]} values with {right.shape[-1:]}")
        return dot(left, right)

    def combine(name: str, *arrays: Any) -> Any:
        """Over the neurons of one argument, or across several arguments."""
        if len(arrays) == 1:
            return fold(name, arrays[0])
        total = reduce(FOLDS[name], arrays)
        return total / len(arrays) if name == "mean" else total

    return {
        **NUMPY,
        **{name: partial(combine, name) for name in FOLDS},
        **{name: lambda *sides, test=test: test(*sides) * 1.0 for name, test in _TESTS.items()},
        "Subscript": subscript,
        "Slice": lambda *ends: slice(*(None if end is None else int(end) for end in ends)),
        "MatMult": matmul,
    }


class Expression:
    """A reward as arithmetic, which is parsed and never executed.

    Parameters
    ----------
    text : str
        One window's reward, from its `trace`, `spikes`, `stimulus`, `common_noise` and `shared_spikes`.
        It may hold numbers, arithmetic, comparisons, `@`, `trace[0]`, `trace[4:]`, `table[stimulus]`,
        `abs sqrt exp log tanh sin cos sign clip`, and `sum mean min max` over neurons. In a network with
        episodes it is one episode's reward, and may also read `spikes_PHASE` and `trace_PHASE`.
    **constants : float or array_like
        The other names that the text reads.

    Examples
    --------
    >>> cost = sc.Expression("abs(trace @ U - 100)", U=[3, -2])
    >>> network = sc.presets.two_neuron(reward=cost)
    """

    def __init__(self, text: str, /, **constants: Any) -> None:
        self.tree = parse("reward", text, _FUNCTIONS, also=(ast.Subscript, ast.Slice, ast.MatMult))
        self.text = text
        self.constants = {name: as_quantity(f"reward.{name}", v, NONE).value for name, v in constants.items()}
        if taken := set(constants) & set(SUMMARIES):
            raise ValueError(f"reward constant {taken.pop()!r} hides a summary; rename it")
        used = sorted(names_in(self.tree) - constants.keys())
        of_phases = [name for name in used if summary_and_phase(name)[1]]
        for name in used:
            choice("reward: name", name, [*SUMMARIES, *constants, *of_phases])
        self.reads = tuple(name for name in (*SUMMARIES, *of_phases) if name in used)

    def __call__(self, **summaries: np.ndarray) -> np.ndarray:
        """Summaries are (window,) or (window, neuron). Inside, all keep a last axis for neurons."""
        names = {name: values.reshape(len(values), -1) for name, values in summaries.items()}
        try:
            with np.errstate(all="ignore"):
                result = np.asarray(self._formula(names))
        except (IndexError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"reward {shown(self.text)} does not fit this network: {error}") from None
        result = result[..., 0] if result.shape[-1:] == (1,) else result
        return result if self.reads or result.ndim else np.full(len(summaries["trace"]), result)

    @cached_property
    def _formula(self) -> Formula:
        """It copies only the neurons that it reads into float64, and each choice of them once."""
        outline, selections = _split_off_selections(self.text, self.reads)
        functions = syntax()
        arithmetic = formula(outline, functions, self.constants)
        selectors = {name: formula(each.node, functions) for name, each in selections.items()}

        def evaluate(summaries: Mapping[str, np.ndarray]) -> Any:
            selected = {}
            for name, select in selectors.items():
                selected[name] = _widened(selections[name].summary, select(summaries))
            return arithmetic(selected)

        return evaluate

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Expression, self.text, **self.constants), ()

    @cached_property
    def _content(self) -> tuple[Any, ...]:
        return self.text, *(
            (name, value.shape, value.tobytes()) for name, value in sorted(self.constants.items())
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)

    def __repr__(self) -> str:
        return self.text


class _Selection(NamedTuple):
    """A whole summary, or some of its neurons, as in `trace[4:]`."""

    summary: str
    node: ast.expr


@lru_cache(maxsize=256)
def _split_off_selections(text: str, summaries: tuple[str, ...]) -> tuple[ast.expr, dict[str, _Selection]]:
    """A checked reward's tree with a name in place of each selection, and the selections by those names."""
    selections: dict[str, _Selection] = {}

    class Replace(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            whole = node.value if _picks_neighbours(node) else node
            if not (isinstance(whole, ast.Name) and whole.id in summaries):
                return self.generic_visit(node)
            selections[ast.unparse(node)] = _Selection(whole.id, node)
            return ast.Name(ast.unparse(node))

    return Replace().visit(ast.parse(" ".join(text.split()), mode="eval").body), selections


def _picks_neighbours(node: ast.AST) -> bool:
    """Whether it is a subscript in plain numbers. One with a step would make `@` round differently."""
    if not isinstance(node, ast.Subscript):
        return False
    return not names_in(node.slice) and getattr(node.slice, "step", None) is None


def _widened(summary: str, values: np.ndarray) -> np.ndarray:
    """A copy in the type and the order in which rewards get a summary."""
    return values.astype(np.intp if summary == "stimulus" else float, "C")


def _arguments(reward: Reward) -> dict[str, str]:
    """Each of a reward's parameters that we fill, and the summary that it names."""
    if isinstance(reward, Expression):
        return {name: name for name in reward.reads or ("trace",)}
    meanings = {**{name: name for name in SUMMARIES}, "s": "trace"}
    asked = [
        p.name
        for p in parameters_of(reward).values()
        if p.name in SUMMARIES or (p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    ]
    if not asked:
        raise TypeError(f"the reward names nothing to read; give it parameters from: {', '.join(SUMMARIES)}")
    meanings |= {name: name for name in asked if summary_and_phase(name)[1]}
    return {name: meanings[choice("reward: parameter", name, meanings)] for name in asked}


def reads(reward: Reward) -> tuple[str, ...]:
    """The summaries that a reward asks for, by its parameters' names. `s` is the trace."""
    return tuple(_arguments(reward).values())


def summaries_read(reward: Reward) -> set[str]:
    """The windows' summaries that those come from."""
    return {summary_and_phase(name)[0] for name in reads(reward)}


def block_windows(neurons: int) -> int:
    """How many windows a reward sees at once. It is fixed, since `s @ U` rounds by the block's size."""
    return 2 ** max((BLOCK_CELLS // neurons).bit_length() - 1, 0)


def evaluate_reward(
    reward: Reward, summaries: Mapping[str, np.ndarray], out: np.ndarray | None = None
) -> np.ndarray:
    """The reward over (replicate, window), from summaries over (replicate, window[, neuron])."""
    return reward_job(reward, summaries, out)()


def reward_job(
    reward: Reward, summaries: Mapping[str, np.ndarray], out: np.ndarray | None = None
) -> Callable[[], np.ndarray]:
    """`evaluate_reward` on what these arrays hold when it is called."""
    named = _arguments(reward)
    if missing := [name for name in named.values() if name not in summaries]:
        raise ValueError(f"the reward reads {missing[0]}, but there is only: {', '.join(summaries)}")
    arrays = {name: summaries[name] for name in named.values()}
    result = np.empty(next(iter(arrays.values())).shape[:2]) if out is None else out
    size, height = block_windows(max(a.shape[2] if a.ndim == 3 else 1 for a in summaries.values())), 1
    if isinstance(reward, Expression):  # its windows don't affect each other, so replicates share blocks
        size *= EXPRESSION_BLOCKS
        height = max(size // max(result.shape[1], 1), 1)
    places = [
        (slice(replicate, replicate + height), slice(start, start + size))
        for replicate, start in product(range(0, len(result), height), range(0, result.shape[1], size))
    ]

    def job() -> np.ndarray:
        for place in places:
            part = result[place]
            block = {name: array[place] for name, array in arrays.items()}
            if not isinstance(reward, Expression):  # which copies only what it reads
                block = {name: _widened(name, array) for name, array in block.items()}
            block = {name: array.reshape(part.size, *array.shape[2:]) for name, array in block.items()}
            values = reward(**{key: block[name] for key, name in named.items()})
            part[...] = _checked(values, (part.size,)).reshape(part.shape)
        return result

    return job


def _checked(value: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the reward returned {shown(value)}; return real numbers, one for each window")
    if array.shape != shape:
        raise ValueError(
            f"the reward has shape {array.shape} for {shape[0]} windows; return one number a window"
            " (a function gets arrays over (window, neuron), so neuron 0 is trace[:, 0]; in a network with"
            " episodes, read episode for window)"
        )
    return array
