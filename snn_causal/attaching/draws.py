"""Noise for the follower while the real neuron is refractory and takes none.

Had the neuron not spiked, it would have had fresh, independent draws then. Any such draws serve, so
they come from a private generator and the user's random numbers stay as they are.
"""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import binom

from .slots import Script

MULTIPLIER, MODULUS = 48271, 2**31 - 1  # the "minimal standard" generator; its products fit in int64
IMITATED = frozenset({"rand", "randn"})


def uniform(code: Script) -> str:
    """A new draw, strictly between 0 and 1."""
    code.set(_rec_stream=f"(_rec_stream * {MULTIPLIER}) % {MODULUS}")
    return code.let(f"_rec_stream * {1 / MODULUS!r}")


def normal(code: Script) -> str:
    return code.let(f"sqrt(-2 * log({uniform(code)})) * cos({2 * np.pi!r} * {uniform(code)})")


def binomial(code: Script, inputs: int, chance: float) -> str:
    """As PoissonInput draws it: from a normal distribution where both outcomes are common."""
    mean = inputs * chance
    if min(mean, inputs - mean) > 5:
        return code.let(f"{mean!r} + {(mean * (1 - chance)) ** 0.5!r} * {normal(code)}")
    low, high = binom.ppf([1 / MODULUS, 1 - 1 / MODULUS], inputs, chance)
    draw = uniform(code)
    edges = binom.cdf(np.arange(low, high), inputs, chance).tolist()
    return code.let(" + ".join([str(int(low)), *(f"int({draw} > {edge!r})" for edge in edges)]))


def with_draws(expression: str, makers: Mapping[str, Any]) -> str:
    """`expression` with each call of a function in `makers` replaced by what that maker returns."""

    class Replace(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            maker = makers.get(ast.unparse(node.func))
            return ast.parse(maker(), mode="eval").body if maker else self.generic_visit(node)

    return ast.unparse(Replace().visit(ast.parse(expression, mode="eval")))
