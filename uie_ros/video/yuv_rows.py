"""Converts rows between 8-bit 4:2:0 and BGR, as LLVM code that uses the kernel's vector instructions.

A sample x is held as (x - 128) * 256, as it is in the kernel. A matrix is int16 (3, 4), made by `fixed_point`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uie_ros.render.vectors import BYTE, NATIVE, SHORT, Vectors

_YUV_BITS, _BGR_BITS = 8, 6  # These are the bits after the point. BGR has fewer, as it overshoots before it is clipped.


def fixed_point(to_yuv: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrices for `encode_rows` and `decode_row`, from the affine (4, 4) one that takes BGR levels to YUV."""
    matrices = []
    for matrix, bits, centre in (to_yuv, _YUV_BITS, 128), (np.linalg.inv(to_yuv), _BGR_BITS, 0):
        offsets = matrix[:3] @ (128, 128, 128, 1) - centre + 0.5  # Half a level makes a shift round.
        matrices.append(np.rint(np.column_stack([matrix[:3, :3] * 128, offsets]) * 2**bits).astype(np.int16))
    return matrices[0], matrices[1]


class _TwoPixels(Vectors):
    lanes = 2


def _across(builder: ir.IRBuilder, width: ir.Value, matrix: ir.Value) -> Iterator[tuple[Vectors, list[Any], ir.Value]]:
    """What the caller emits runs for whole vectors, then for the pixels left. It gets the matrix and the column."""
    whole = builder.and_(width, width.type(-NATIVE.lanes))
    for v, start, stop in (NATIVE(builder), width.type(0), whole), (_TwoPixels(builder), whole, width):
        entries = [v.broadcast(v.load(v.offset(matrix, 2 * entry), SHORT)) for entry in range(12)]
        with cgutils.for_range_slice(builder, start, stop, width.type(v.lanes)) as (column, _):
            yield v, [entries[:4], entries[4:8], entries[8:]], column


def _weighed(v: Vectors, row: list[ir.Value], planes: list[ir.Value | None]) -> ir.Value:
    total = row[3]
    for weight, plane in zip(row[:3], planes, strict=True):
        if plane is not None:
            total = v.apply("sadd.sat", total, v.multiply(weight, plane))
    return total


def _decode_row(context: Any, yuv: Any, bgr: Any, width: Any, matrix: Any) -> Any:
    """`yuv` is the addresses of a row in each plane. `bgr` and `matrix` are addresses too."""

    def generate(context: Any, b: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        (luma, *chroma), bgr = cgutils.unpack_tuple(b, arguments[0]), arguments[1]
        for v, rows, column in _across(b, *arguments[2:]):
            (y,) = v.load_pixels(b.add(luma, column), 1, BYTE, centred=True)
            doubled = []
            for plane in chroma:
                half = v.load(b.add(plane, b.lshr(column, column.type(1))), ir.VectorType(BYTE, v.lanes // 2))
                pairs = b.zext(b.xor(half, half.type(-128)), ir.VectorType(ir.IntType(32), v.lanes // 2))
                pairs = b.shl(pairs, pairs.type(8))
                doubled.append(v.shuffle(b.bitcast(pairs, v.shorts), (lane & ~1 for lane in range(v.lanes))))
            # Blue takes nothing from V, nor red from U.
            used = [y, doubled[0], None], [y, *doubled], [y, None, doubled[1]]
            levels = [b.ashr(_weighed(v, *each), v.shorts(_BGR_BITS)) for each in zip(rows, used, strict=True)]
            v.store_pixels(levels, v.offset(bgr, 3, column), BYTE)

    return types.void(types.UniTuple(types.intp, 3), types.intp, types.intp, types.intp), generate


def _encode_rows(context: Any, bgr: Any, yuv: Any, width: Any, matrix: Any) -> Any:
    """`bgr` is the address of two rows. `yuv` is the addresses of their two rows of Y, and of their U and their V."""

    def generate(context: Any, b: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        (*lumas, u_row, v_row), width = cgutils.unpack_tuple(b, arguments[1]), arguments[2]
        for v, rows, column in _across(b, *arguments[2:]):
            means = [v.shorts(0)] * 3
            for below, luma in enumerate(lumas):
                planes = v.load_pixels(v.offset(v.offset(arguments[0], 3 * below, width), 3, column), 3, BYTE, True)
                _store_levels(v, _weighed(v, rows[0], planes), range(v.lanes), b.add(luma, column))
                means = [b.add(mean, b.ashr(plane, v.shorts(2))) for mean, plane in zip(means, planes, strict=True)]
            # Both lanes of a pair get the mean of its four pixels. The even one makes U of it, and the odd one V.
            means = [b.add(mean, v.shuffle(mean, (lane ^ 1 for lane in range(v.lanes)))) for mean in means]
            by_turns = [lane + lane % 2 * v.lanes for lane in range(v.lanes)]
            chroma = _weighed(v, [v.shuffle(u, by_turns, other) for u, other in zip(*rows[1:], strict=True)], means)
            for odd, plane in enumerate((u_row, v_row)):
                _store_levels(v, chroma, range(odd, v.lanes, 2), b.add(plane, b.lshr(column, column.type(1))))

    return types.void(types.intp, types.UniTuple(types.intp, 4), types.intp, types.intp), generate


def _store_levels(v: Vectors, samples: ir.Value, lanes: range, address: ir.Value) -> None:
    high_bytes = v.shuffle(v.builder.bitcast(samples, ir.VectorType(BYTE, 2 * v.lanes)), (2 * at + 1 for at in lanes))
    v.store(v.builder.xor(high_bytes, high_bytes.type(-128)), address)


decode_row: Any = intrinsic(_decode_row)
encode_rows: Any = intrinsic(_encode_rows)
