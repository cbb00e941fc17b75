"""Writing LLVM's portable vector operations, for sums that must stay in registers.

A Numba loop keeps its running sums in memory, which is several times slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

INDEX = ir.IntType(64)


class VectorCode:
    """Emits the body of an intrinsic whose first argument is an array of its type of number.

    Attributes:
        arguments: Those of the call. A contiguous array is given as a pointer to its data, and a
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
                raise TypeError("Vector code needs arrays whose rows lie end to end.")

    def place(self, row: Any, stride: Any, column: Any) -> Any:
        """`row * stride + column`, of constants or values."""
        row, stride, column = (INDEX(n) if isinstance(n, int) else n for n in (row, stride, column))
        return self._builder.add(self._builder.mul(row, stride), column)

    def load(self, array: Any, place: Any, lanes: int) -> Any:
        pointer = self._pointer(array, place, ir.VectorType(self._number, lanes))
        return self._builder.load(pointer, align=self.number_size)

    def store(self, vector: Any, array: Any, place: Any) -> None:
        pointer = self._pointer(array, place, vector.type)
        self._builder.store(vector, pointer, align=self.number_size)

    def spread(self, array: Any, place: Any, lanes: int) -> Any:
        """One number of `array`, in every lane."""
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
        """`running += a * b`, fused where the processor can, and never reordered."""
        builder = self._builder
        term = builder.fmul(a, b, flags=["contract"])
        builder.store(builder.fadd(builder.load(running), term, flags=["contract"]), running)

    def _pointer(self, array: Any, place: Any, vector: Any) -> Any:
        return self._builder.bitcast(self._builder.gep(array, [place]), vector.as_pointer())
