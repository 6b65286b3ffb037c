"""The innermost steps of the kernel, as LLVM code. Numba's own vectoriser is several times slower on them.

A tile is LANES pixels wide and up to TILE_ROWS high. Its matrices go from one row to the next by adding a step to each
entry. A band's table holds three vectors for each entry of each tile:

    base    the value in the band's first row
    drift   its change over a power of two of rows, from which each tile finds its own first row without summing errors
    step    its change from one row to the next

The arithmetic is either float32 or 16-bit fixed point. In fixed point a sample x is held as (x - 128) * 256, and every
product and offset counts sixteenths of a level. Rounding puts an entry off by at most 3.25 of those, and a product by
0.5 more, so the sum of three products and an offset is off by less than one level.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uie_ros.render.vectors import BYTE, FLOAT, NATIVE, SHORT

LANES = NATIVE.lanes
TILE_ROWS = 8
CACHE_LINE = 64
FRACTION_BITS = 4

Terms = list[tuple[ir.Value, ir.Value]]  # Each is a weight and the channel that it weighs.


class _FloatArithmetic:
    """Serves 16-bit frames, and matrices that are too large for fixed point."""

    centred = False
    vector_bytes = 4 * LANES

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder, self.vectors = builder, NATIVE(builder)
        self.kind = self.vectors.floats

    def tabulate(self, first: ir.Value, slope: ir.Value, span: ir.Value) -> list[ir.Value]:
        return [first, self.builder.fmul(slope, span), slope]

    def at_depth(self, base: ir.Value, drift: ir.Value, depth: ir.Value) -> ir.Value:
        return self.vectors.apply("fmuladd", drift, self.vectors.broadcast(depth), base)

    def operand(self, plane: ir.Value) -> ir.Value:
        return self.builder.sitofp(self.builder.zext(plane, self.vectors.ints), self.kind)

    def add(self, first: ir.Value, second: ir.Value) -> ir.Value:
        return self.builder.fadd(first, second)

    def level(self, terms: Terms, offset: ir.Value, sample: ir.IntType) -> ir.Value:
        b, v, total = self.builder, self.vectors, offset
        for weight, plane in terms:
            total = v.apply("fmuladd", weight, plane, total)
        return b.trunc(b.fptosi(v.keep("<", v.keep(">", total, 0), 2**sample.width - 1), v.ints), v.shorts)


class _FixedArithmetic:
    centred = True
    vector_bytes = 2 * LANES

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder, self.vectors = builder, NATIVE(builder)
        self.kind = self.vectors.shorts

    def tabulate(self, first: ir.Value, slope: ir.Value, span: ir.Value) -> list[ir.Value]:
        b, v = self.builder, self.vectors
        step = v.apply("rint", slope)
        # The error of the rounded step is made to vanish in the middle of a tile, not at its top, which halves it.
        base = v.apply("fmuladd", b.fsub(slope, step), v.floats((TILE_ROWS - 1) / 2), first)
        rounded = v.apply("rint", base), v.apply("rint", b.fmul(slope, span)), step
        return [b.trunc(b.fptosi(vector, v.ints), v.shorts) for vector in rounded]

    def at_depth(self, base: ir.Value, drift: ir.Value, depth: ir.Value) -> ir.Value:
        b, v = self.builder, self.vectors
        return b.add(base, v.multiply(drift, v.broadcast(b.fptosi(b.fmul(depth, FLOAT(2**15)), SHORT))))

    def operand(self, plane: ir.Value) -> ir.Value:
        return plane

    def add(self, first: ir.Value, second: ir.Value) -> ir.Value:
        return self.builder.add(first, second)

    def level(self, terms: Terms, offset: ir.Value, sample: ir.IntType) -> ir.Value:
        """Only the last addition saturates, so the caller must see to it that the sum of each pair fits."""
        b, v = self.builder, self.vectors
        own, *others = (v.multiply(*term) for term in terms)
        if others:
            own, offset = b.add(own, others[0]), b.add(offset, others[1])
        return b.ashr(v.apply("sadd.sat", own, offset), v.shorts(FRACTION_BITS))


_Arithmetic = _FloatArithmetic | _FixedArithmetic


def _emit_table(
    maths: _Arithmetic, channels: int, table: ir.Value, cells: ir.Value, across: ir.Value, span: ir.Value
) -> None:
    """Interpolate across: each cell near the tile adds its entries, weighted by its nearness."""
    b, v, index = maths.builder, maths.vectors, table.type
    position = v.load(across, v.floats)
    first, last = (b.fptosi(b.extract_element(position, index(lane)), index) for lane in (0, LANES - 1))
    # The entries go in groups of `channels`, whose sums fit in the registers. Each is two floats in `cells`.
    with cgutils.for_range(b, index(channels + 1)) as group:
        sums = [cgutils.alloca_once_value(b, v.floats(0)) for _ in range(2 * channels)]
        with cgutils.for_range(b, b.add(last, index(2)), first) as cell:
            distance = v.apply("fabs", b.fsub(position, v.broadcast(b.sitofp(cell.index, FLOAT))))
            weight = v.keep(">", b.fsub(v.floats(1), distance), 0)
            values = v.offset(v.offset(cells, 8 * channels * (channels + 1), cell.index), 8 * channels, group.index)
            for number, total in enumerate(sums):
                value = v.broadcast(v.load(v.offset(values, 4 * number), FLOAT))
                b.store(v.apply("fmuladd", value, weight, b.load(total)), total)
        at = v.offset(table, 3 * channels * maths.vector_bytes, group.index)
        for entry in range(channels):
            vectors = maths.tabulate(b.load(sums[2 * entry]), b.load(sums[2 * entry + 1]), v.broadcast(span))
            for number, vector in enumerate(vectors, 3 * entry):
                v.store(vector, v.offset(at, number * maths.vector_bytes))


class _MatrixRow:
    """The weights and the offset that give one channel of a tile's pixels, as they go down its rows."""

    def __init__(self, maths: _Arithmetic, channel: int, channels: int, table: ir.Value, depth: ir.Value) -> None:
        self._maths, self._channel, v = maths, channel, maths.vectors
        self._entries, self._steps = [], []
        for entry in range(channel * (channels + 1), (channel + 1) * (channels + 1)):
            places = (v.offset(table, (3 * entry + number) * maths.vector_bytes) for number in range(3))
            base, drift, step = (v.load(place, maths.kind) for place in places)
            self._entries.append(cgutils.alloca_once_value(maths.builder, maths.at_depth(base, drift, depth)))
            self._steps.append(step)

    def next_levels(self, planes: list[ir.Value], sample: ir.IntType) -> ir.Value:
        maths, b = self._maths, self._maths.builder
        entries = [b.load(entry) for entry in self._entries]
        terms = list(zip(entries[:-1], planes, strict=True))
        levels = maths.level(terms[self._channel :] + terms[: self._channel], entries[-1], sample)
        for value, step, entry in zip(entries, self._steps, self._entries, strict=True):
            b.store(maths.add(value, step), entry)
        return levels


def _emit_tile(
    maths: _Arithmetic, channels: int, sample: ir.IntType, table: ir.Value, depth: ir.Value, pixels: list[ir.Value]
) -> None:
    b, v = maths.builder, maths.vectors
    source, target, stride, rows, tile = pixels
    row_bytes = LANES * channels * sample.width // 8

    def load(row: ir.Value) -> list[ir.Value]:
        # Rows side by side confuse the hardware prefetcher. So the tiles ask for the next strip between them, in the
        # order in which it lies in memory.
        ahead = v.offset(
            v.offset(b.mul(stride, stride.type(TILE_ROWS)), (TILE_ROWS - 1) * row_bytes, tile), row_bytes, row
        )
        for place in source, target:
            for line in range(0, row_bytes, CACHE_LINE):
                v.prefetch(v.offset(b.add(place, ahead), line))
        at = b.mul(row, stride)
        return list(map(maths.operand, v.load_pixels(b.add(source, at), channels, sample, maths.centred)))

    def store(planes: list[ir.Value], row: ir.Value) -> None:
        v.store_pixels(planes, b.add(target, b.mul(row, stride)), sample)

    if v.registers >= 32 or channels == 1:
        matrix = [_MatrixRow(maths, channel, channels, table, depth) for channel in range(channels)]
        with cgutils.for_range(b, rows) as row:
            planes = load(row.index)
            store([each.next_levels(planes, sample) for each in matrix], row.index)
        return

    # The registers cannot hold a whole matrix and its steps, so go down the tile once for each channel.
    inputs, results = (
        [cgutils.alloca_once(b, kind, TILE_ROWS) for _ in range(channels)] for kind in (maths.kind, v.shorts)
    )
    for count in _by_height(b, rows):
        with cgutils.for_range(b, count) as row:
            for plane, held in zip(load(row.index), inputs, strict=True):
                b.store(plane, b.gep(held, [row.index]))
        for channel, result in enumerate(results):
            matrix_row = _MatrixRow(maths, channel, channels, table, depth)
            with cgutils.for_range(b, count) as row:
                planes = [b.load(b.gep(held, [row.index])) for held in inputs]
                b.store(matrix_row.next_levels(planes, sample), b.gep(result, [row.index]))
        with cgutils.for_range(b, count) as row:
            store([b.load(b.gep(held, [row.index])) for held in results], row.index)


def _by_height(builder: ir.IRBuilder, rows: ir.Value) -> Iterator[ir.Value]:
    """A whole tile gets a branch in which its height is a constant, so that its short loops are unrolled."""
    whole = rows.type(TILE_ROWS)
    with builder.if_else(builder.icmp_signed("==", rows, whole)) as branches:
        for branch, count in zip(branches, (whole, rows), strict=True):
            with branch:
                yield count


def _by_arithmetic(builder: ir.IRBuilder, fixed: ir.Value, sample: ir.IntType) -> Iterator[_Arithmetic]:
    """What the caller emits for each goes into that arithmetic's branch."""
    if sample != BYTE:
        yield _FloatArithmetic(builder)
        return
    with builder.if_else(fixed) as branches:
        with branches[0]:
            yield _FixedArithmetic(builder)
        with branches[1]:
            yield _FloatArithmetic(builder)


def _fill_table(context: Any, pixel: Any, fixed: Any, table: Any, cells: Any, across: Any, span: Any) -> Any:
    """Write one tile's part of a band's table.

    pixel   any tuple of a pixel's samples; its type tells the channels and their depth
    fixed   whether the arithmetic is fixed point
    table   the address to write to
    cells   the address of float32 (cells + 1, entries, 2): each value in the band's first row, and its slope
    across  the address of the float32 positions of the tile's columns on the grid
    span    the rows over which the drift is taken
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        for maths in _by_arithmetic(builder, arguments[1], ir.IntType(pixel.dtype.bitwidth)):
            _emit_table(maths, len(pixel), *arguments[2:])

    return types.void(pixel, types.boolean, types.intp, types.intp, types.intp, types.float32), generate


def _correct_tile(context: Any, pixel: Any, fixed: Any, table: Any, depth: Any, pixels: Any) -> Any:
    """Correct one tile. `pixel`, `fixed` and `table` are as they were for `fill_table`.

    depth   how far the tile's first row lies below the band's, as a share of the span
    pixels  the source's address, the target's, the bytes from one row to the next, the number of rows, and how
            many tiles lie to the left
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        sample = ir.IntType(pixel.dtype.bitwidth)
        for maths in _by_arithmetic(builder, arguments[1], sample):
            _emit_tile(
                maths, len(pixel), sample, arguments[2], arguments[3], cgutils.unpack_tuple(builder, arguments[4])
            )

    return types.void(pixel, types.boolean, types.intp, types.float32, types.UniTuple(types.intp, 5)), generate


fill_table: Any = intrinsic(_fill_table)
correct_tile: Any = intrinsic(_correct_tile)
