"""A vector of 64 floats as a Numba type, for use inside kernels only.

LLVM splits it over whatever vector registers the processor has. Spelling the vectors out, rather
than hoping that a loop is vectorised, lets one compiled kernel serve every dimension.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

WIDTH = 64
# So many lanes that four vectors fill half of the registers: 32 of 16 floats with AVX-512, and
# otherwise 16 of 8 or 32 of 4. A loop over more than that spends its time spilling to memory.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()  # as Numba will compile
PART = WIDTH if "+avx512f" in _FEATURES else 16

# Numba's annotations keep the typing context, which callers do not pass.
intrinsic: Callable[[Any], Any] = extending.intrinsic

# 2^f for |f| ≤ ½, by a minimax fit that is exact at 0. Its relative error is under 3e-6.
_EXP2_TERMS = (0.009582853453, 0.055906427603, 0.240240986221, 0.693124193067, 1.0)
_ROUNDER = 1.5 * 2**23  # adding this leaves the nearest whole number in a float32's low bits


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = WIDTH) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _filled(like: Any, value: float) -> ir.Constant:
    return ir.Constant(like.type, [value] * like.type.count)


def _integers(like: Any) -> ir.VectorType:
    return ir.VectorType(ir.IntType(32), like.type.count)


def _fused(builder: ir.IRBuilder, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{a.type.count}{a.type.element.intrinsic_name}"
    signature = ir.FunctionType(a.type, [a.type] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


def _larger(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: operation(builder, *arguments)


def _pointer(context: Any, builder: Any, array: types.Array, lanes: Lanes, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    vectors = builder.bitcast(data, context.get_value_type(lanes).as_pointer())
    return builder.gep(vectors, [arguments[1]])


def _loading(array: types.Array, lanes: Lanes) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, lanes, arguments), align=4)

    return lanes(array, types.intp), generate


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous array whose last axis is 64 long, counting over the other axes."""
    return _loading(array, Lanes(array.dtype))


@intrinsic
def load_part(typing: Any, array: Any, part: Any) -> Any:
    """Like `load`, with each row counted as `WIDTH // PART` shorter ones."""
    return _loading(array, Lanes(array.dtype, PART))


@intrinsic
def store(typing: Any, array: Any, row: Any, values: Any) -> Any:
    """The inverse of `load` or of `load_part`, whichever gives vectors as long as `values`."""
    lanes = Lanes(array.dtype, values.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, array, lanes, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), generate


@intrinsic
def spread(typing: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, at the precision of `like`."""

    def generate(builder: ir.IRBuilder, scalar: Any, vector: Any) -> Any:
        first = builder.insert_element(vector, scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(_integers(vector), None))

    return like(like.dtype, like), _emit(generate)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), _emit(ir.IRBuilder.fadd)


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), _emit(ir.IRBuilder.fsub)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), _emit(_fused)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), _emit(_larger)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), _emit(_smaller)


@intrinsic
def any_below(typing: Any, a: Any, b: Any) -> Any:
    def generate(builder: ir.IRBuilder, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", left, right), ir.IntType(a.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, a), _emit(generate)


@intrinsic
def where_equal(typing: Any, a: Any, b: Any, values: Any) -> Any:
    """`values` where a equals b, and 0 elsewhere."""

    def generate(builder: ir.IRBuilder, left: Any, right: Any, kept: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", left, right), kept, _filled(kept, 0.0))

    return values(a, a, values), _emit(generate)


@intrinsic
def half_to_the(typing: Any, a: Any) -> Any:
    """2^−a to float32's precision, for |a| < 126."""

    def generate(builder: ir.IRBuilder, given: Any) -> Any:
        power = given
        if a.dtype != types.float32:
            power = builder.fptrunc(power, ir.VectorType(ir.FloatType(), a.count))
        rounded = builder.fsub(_filled(power, _ROUNDER), power)
        fraction = builder.fsub(builder.fsub(_filled(power, _ROUNDER), rounded), power)
        mantissa = _filled(power, _EXP2_TERMS[0])
        for term in _EXP2_TERMS[1:]:
            mantissa = _fused(builder, mantissa, fraction, _filled(power, term))
        whole = builder.bitcast(rounded, _integers(power))
        exponent = builder.shl(whole, _filled(whole, 23))
        bits = builder.add(builder.bitcast(mantissa, whole.type), exponent)
        result = builder.bitcast(bits, power.type)
        return result if a.dtype == types.float32 else builder.fpext(result, given.type)

    return a(a), _emit(generate)
