"""How the CNN's loops are compiled, and the vector operations that they are written in.

Numba vectorises a loop over one array well, but cannot keep a running result in registers while
it goes from row to row. The vector types here can, and LLVM splits them into whatever
registers the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from ..text.compiling import jit

INDEX = ir.IntType(64)

LANES = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on its first call. Its sums may be fused and reordered."""
    return jit(function, fastmath={"contract", "reassoc"})


class VectorCode:
    """Emits the LLVM vector instructions of a Numba intrinsic.

    The intrinsic's first argument must be an array, whose dtype is used for all the vectors.

    Attributes:
        arguments: The call's values. A contiguous array is given as a pointer to its data, and a
            whole number in 64 bits.
        number_size: The bytes in a number.
        has_wide_registers: Whether the processor has the 32 registers of 64 bytes of AVX-512.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._builder = builder
        self._number = context.get_value_type(signature.args[0].dtype)
        self.number_size = signature.args[0].dtype.bitwidth // 8
        self.has_wide_registers = "+avx512f" in context.codegen().magic_tuple()[2]
        self.arguments = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if not isinstance(kind, types.Array):
                self.arguments.append(context.cast(builder, value, kind, types.int64))
            elif kind.layout == "C":
                self.arguments.append(context.make_array(kind)(context, builder, value).data)
            else:
                raise TypeError("SIMD code needs C-contiguous arrays.")

    def place(self, row: Any, stride: Any, column: Any) -> Any:
        """Emit `row * stride + column`, of constants or values."""
        row, stride, column = (INDEX(n) if isinstance(n, int) else n for n in (row, stride, column))
        return self._builder.add(self._builder.mul(row, stride), column)

    def load(self, array: Any, place: Any, lanes: int) -> Any:
        pointer = self._pointer(array, place, ir.VectorType(self._number, lanes))
        return self._builder.load(pointer, align=self.number_size)

    def store(self, vector: Any, array: Any, place: Any) -> None:
        pointer = self._pointer(array, place, vector.type)
        self._builder.store(vector, pointer, align=self.number_size)

    def spread(self, array: Any, place: Any, lanes: int) -> Any:
        """Emit code that broadcasts `array[place]` to a SIMD vector of `lanes` numbers."""
        builder = self._builder
        zeros = ir.Constant(ir.VectorType(self._number, lanes), None)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
        number = builder.load(builder.gep(array, [place]))
        vector = builder.insert_element(zeros, number, INDEX(0))
        return builder.shuffle_vector(vector, zeros, first_lane)

    def running_sum(self, lanes: int) -> Any:
        zeros = ir.Constant(ir.VectorType(self._number, lanes), None)
        return cgutils.alloca_once_value(self._builder, zeros)

    def add_product(self, running: Any, a: Any, b: Any) -> None:
        """Emit `running += a * b`, fused where the processor can, and never reordered."""
        builder = self._builder
        term = builder.fmul(a, b, flags=["contract"])
        builder.store(builder.fadd(builder.load(running), term, flags=["contract"]), running)

    def _pointer(self, array: Any, place: Any, vector: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(array, [place]), vector.as_pointer())


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def load(_: Any, address: Any) -> Any:
    """Return the `LANES` numbers at an address in memory. The address is not checked."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], _VECTOR.as_pointer()), align=4)

    return _Lanes()(types.int64), generate


@intrinsic
def load_one(_: Any, address: Any) -> Any:
    """Return the single number at an address in memory."""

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
    """Write a vector of `LANES` numbers to an address in memory."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[1], builder.inttoptr(arguments[0], _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(types.int64, values), generate


@intrinsic
def add(_: Any, left: Any, right: Any) -> Any:
    """Return the sum of two vectors in each lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return left(left, right), generate


@intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    """Return the larger number of two vectors in each lane."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return left(left, right), generate
