"""A value of `LANES` float32 numbers, which compiled code keeps in vector registers.

Numba vectorises a loop over one array well, but cannot keep a running result in registers while
it goes from row to row. LLVM splits this type into whatever registers the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def load(_: Any, address: Any) -> Any:
    """The numbers at an address in memory. Nothing checks that it is one."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], _VECTOR.as_pointer()), align=4)

    return _Lanes()(types.int64), generate


@intrinsic
def load_one(_: Any, address: Any) -> Any:
    """The single number at an address in memory."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.FloatType().as_pointer()))

    return types.float32(types.int64), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring the 64 bytes at an address into the processor's second-level cache."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(number, (0, 2, 1))])
        return context.get_dummy_value()

    return types.none(types.int64), generate


@intrinsic
def store(_: Any, address: Any, values: Any) -> Any:
    """Write the numbers to an address in memory."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[1], builder.inttoptr(arguments[0], _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(types.int64, values), generate


@intrinsic
def add(_: Any, left: Any, right: Any) -> Any:
    """The sum in each lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return left(left, right), generate


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    """The larger number in each lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return left(left, right), generate
