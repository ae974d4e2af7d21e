"""A Numba type for one row of a tile: several outcomes' values, which stay in vector registers.

A loop over windows is written once, as if for one outcome, and is compiled for each width of tile.
Numba's own vectoriser would keep every running sum in memory, which is several times slower.
No bounds are checked. A vector adds to, subtracts from and multiplies another of its width, or a number.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

DOUBLE = ir.DoubleType()
intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context among the arguments


class OutcomeVector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"OutcomeVector({width})")


@register_model(OutcomeVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: OutcomeVector) -> None:
        super().__init__(manager, kind, ir.VectorType(DOUBLE, kind.width))


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """A vector of zeros. Its `width` must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(ir.VectorType(DOUBLE, width.literal_value), None)

    return OutcomeVector(width.literal_value)(width), emit


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of a row of a contiguous table as wide as the vector, counted through all its leading axes."""
    table, row, vector = arguments
    data = context.make_array(signature.args[0])(context, builder, table).data
    offset = builder.mul(row, row.type(vector.type.count))
    return builder.bitcast(builder.gep(data, [offset]), vector.type.as_pointer())


@intrinsic
def load(_: Any, table: Any, row: Any, like: Any) -> Any:
    """`table[row]`, as a vector as wide as `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=arguments[2].type)

    return like(table, types.int64, like), emit


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """`table[row] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(table, types.int64, vector), emit


def _elementwise(instruction: Any) -> Any:
    """An intrinsic that applies `instruction(builder, a, b)` to a vector and a vector or number."""

    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector, other = arguments
            if other.type == DOUBLE:
                one = builder.insert_element(vector, other, ir.IntType(32)(0))
                everywhere = ir.Constant(ir.VectorType(ir.IntType(32), first.width), None)
                other = builder.shuffle_vector(one, one, everywhere)
            return instruction(builder, vector, other)

        return first(first, second if isinstance(second, OutcomeVector) else types.float64), emit

    return apply


def _define(operation: Any, name: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"]))

    @overload(operation)
    def implementation(first: Any, second: Any) -> Any:
        def applied(first: Any, second: Any) -> Any:
            return apply(first, second)

        return applied if isinstance(first, OutcomeVector) else None


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

# 1 where the first exceeds the second, and 0 elsewhere
exceeds = _elementwise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type))
