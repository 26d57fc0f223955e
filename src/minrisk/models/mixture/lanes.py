"""Eight floats as one value in Numba, which LLVM lowers to the processor's vector instructions.

Left to itself, the compiler does not keep several sums in vector registers at once, and calls
exp one number at a time. Numba's cache does not see this file: after a change, touch kernel.py.
"""

from collections.abc import Callable
from math import factorial, log
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

WIDTH = 8

_FLOATS, _BITS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_ROUNDER = 1.5 * 2**52  # adding this rounds to a whole number, which is left in the low bits


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES, _POINTER = _Lanes("Lanes"), types.CPointer(types.float64)


def _operation(result: Any, emit: Callable[..., Any], *kinds: Any) -> Any:
    """A signature, and code that calls `emit` with the builder and the arguments."""

    def generate(context: Any, b: Any, _: Any, values: Any) -> Any:
        return emit(
            b,
            *(
                context.make_array(kind)(context, b, x).data if isinstance(kind, types.Array) else x
                for kind, x in zip(kinds, values, strict=True)
            ),
        )

    return result(*kinds), generate


def _arithmetic(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x, y: _operation(_LANES, emit, _LANES, _LANES))


def _at(b: Any, data: Any, i: Any) -> Any:
    return b.bitcast(b.gep(data, [i], inbounds=True), _FLOATS.as_pointer())


def _all(number: float) -> Any:
    return (_BITS if isinstance(number, int) else _FLOATS)([number] * WIDTH)


def _pick(b: Any, x: Any, places: list[int]) -> Any:
    return b.shuffle_vector(x, x, ir.VectorType(ir.IntType(32), len(places))(places))


def _splat(b: Any, x: Any) -> Any:
    return _pick(b, b.insert_element(_all(0.0), x, ir.IntType(32)(0)), [0] * WIDTH)


def _fma(b: Any, x: Any, y: Any, z: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    name = f"llvm.fmuladd.v{WIDTH}f64"
    return b.call(b.module.globals.get(name) or ir.Function(b.module, kind, name), [x, y, z])


def _maximum(b: Any, x: Any, y: Any) -> Any:
    return b.select(b.fcmp_ordered(">", x, y), x, y)


def _total(b: Any, x: Any) -> Any:
    while (half := x.type.count // 2) > 0:
        x = b.fadd(_pick(b, x, [*range(half)]), _pick(b, x, [*range(half, 2 * half)]))
    return b.extract_element(x, ir.IntType(32)(0))


def _polynomial(b: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme, whose products do not wait for each other."""
    terms = [_all(c) for c in coefficients]
    while len(terms) > 1:
        pairs = [_fma(b, terms[i + 1], x, terms[i]) for i in range(0, len(terms) - 1, 2)]
        terms, x = pairs + terms[2 * len(pairs) :], b.fmul(x, x)
    return terms[0]


def _exp(b: Any, x: Any) -> Any:
    """For x ≤ 0, taken as no less than -300: exp x = 2ⁿ exp f, where |f| ≤ ½ log 2."""
    x = _maximum(b, x, _all(-300.0))
    rounded = _fma(b, x, _all(1 / log(2)), _all(_ROUNDER))
    f = _fma(b, b.fsub(rounded, _all(_ROUNDER)), _all(-log(2)), x)
    series = _polynomial(b, f, [1 / factorial(i) for i in range(12)])
    power = b.shl(b.bitcast(rounded, _BITS), _all(52))
    return b.bitcast(b.add(b.bitcast(series, _BITS), power), _FLOATS)


def _log(b: Any, x: Any) -> Any:
    """For x ≥ 1: log x = n log 2 + 2 atanh((m - 1) / (m + 1)), where x = 2ⁿ m and ½ ≤ m² ≤ 2."""
    n = b.sub(b.lshr(b.bitcast(b.fmul(x, _all(2**0.5)), _BITS), _all(52)), _all(1023))
    m = b.bitcast(b.sub(b.bitcast(x, _BITS), b.shl(n, _all(52))), _FLOATS)
    whole = b.fsub(b.bitcast(b.add(n, b.bitcast(_all(_ROUNDER), _BITS)), _FLOATS), _all(_ROUNDER))
    t = b.fdiv(b.fsub(m, _all(1.0)), b.fadd(m, _all(1.0)))
    series = _polynomial(b, b.fmul(t, t), [2 / (2 * i + 1) for i in range(10)])
    return _fma(b, whole, _all(log(2)), b.fmul(t, series))


def _load(b: Any, data: Any, i: Any) -> Any:
    return b.load(_at(b, data, i), align=8)


def _store(b: Any, data: Any, i: Any, x: Any) -> None:
    b.store(x, _at(b, data, i), align=8)


def _spread(b: Any, data: Any, i: Any) -> Any:
    return _splat(b, b.load(b.gep(data, [i], inbounds=True)))


def _strided(b: Any, data: Any, i: Any, step: Any) -> Any:
    x = _all(0.0)
    for lane in range(WIDTH):
        x = b.insert_element(x, b.load(b.gep(data, [i], inbounds=True)), ir.IntType(32)(lane))
        i = b.add(i, step)
    return x


# Arrays are contiguous, and `i` counts floats from their start. It is not checked.
load: Any = intrinsic(lambda _, a, i: _operation(_LANES, _load, a, types.intp))
spread: Any = intrinsic(lambda _, a, i: _operation(_LANES, _spread, a, types.intp))
strided: Any = intrinsic(lambda _, a, i, n: _operation(_LANES, _strided, a, types.intp, types.intp))
store: Any = intrinsic(lambda _, a, i, x: _operation(types.void, _store, a, types.intp, _LANES))
address: Any = intrinsic(lambda _, a: _operation(_POINTER, lambda b, data: data, a))
splat: Any = intrinsic(lambda _, x: _operation(_LANES, _splat, types.float64))
total: Any = intrinsic(lambda _, x: _operation(types.float64, _total, _LANES))
exp: Any = intrinsic(lambda _, x: _operation(_LANES, _exp, _LANES))
ln: Any = intrinsic(lambda _, x: _operation(_LANES, _log, _LANES))
fma: Any = intrinsic(lambda _, x, y, z: _operation(_LANES, _fma, _LANES, _LANES, _LANES))
add = _arithmetic(ir.IRBuilder.fadd)
sub = _arithmetic(ir.IRBuilder.fsub)
mul = _arithmetic(ir.IRBuilder.fmul)
div = _arithmetic(ir.IRBuilder.fdiv)
maximum = _arithmetic(_maximum)
