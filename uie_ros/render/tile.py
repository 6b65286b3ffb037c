"""The innermost step of the CPU kernel, in LLVM's portable vector types.

Numba's own vectoriser is several times slower on interleaved colours. Nothing here names an instruction set:
LLVM lowers it to AVX2, AVX-512 or NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16  # the width of a tile

_WORD = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(_WORD, LANES)


def _correct_tile(
    typing_context: Any,
    channels: Any,
    source: Any,
    target: Any,
    span: Any,
    cells: Any,
    across: Any,
    down: Any,
) -> Any:
    """Correct a tile LANES pixels wide, whose matrices stay in registers from its first row to its last.

    channels        1 or 3, a literal
    source, target  flat arrays of interleaved samples
    span            (index of the tile's first sample, samples in a frame row, first column, first row, rows)
    cells           (G, 2 x entries): for each entry of each cell's matrix, its value above and its change to below
    across          each column's position on the grid, from 0 to G - 1
    down            each row's share of the way from the grid row above to the one below
    """
    if not isinstance(channels, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        source_at, target_at, cells_at, across_at, down_at = (
            context.make_array(signature.args[index])(context, builder, arguments[index]).data
            for index in (1, 2, 4, 5, 6)
        )
        start, stride, column, first_row, rows = cgutils.unpack_tuple(builder, arguments[3])
        code = _TileCode(builder, channels.literal_value, source.dtype.bitwidth)
        matrices = code.matrices(cells_at, builder.gep(across_at, [column]))
        with cgutils.for_range(builder, rows) as row:
            at = builder.add(start, builder.mul(row.index, stride))
            # Rows side by side confuse the hardware prefetcher, so ask for the tile below by name.
            below = builder.add(at, builder.mul(rows, stride))
            for base in (source_at, target_at):
                code.prefetch(builder.gep(base, [below]))
            blend = code.broadcast(builder.load(builder.gep(down_at, [builder.add(first_row, row.index)])))
            planes = code.load_pixels(builder.gep(source_at, [at]))
            code.store_pixels(code.corrected(planes, matrices, blend), builder.gep(target_at, [at]))

    return types.void(channels, source, target, span, cells, across, down), generate


correct_tile: Any = intrinsic(_correct_tile)


class _TileCode:
    """Emits the instructions. Every value is a vector with one lane for each pixel."""

    def __init__(self, builder: ir.IRBuilder, channels: int, bits: int) -> None:
        self.builder, self.channels, self.bits = builder, channels, bits
        self.pixels = ir.VectorType(ir.IntType(bits), LANES * channels)
        # A colour pixel is padded to four samples, so that shifts and masks can take it apart.
        self.slots = 4 if channels == 3 else 1
        self.padded = ir.VectorType(ir.IntType(bits), LANES * self.slots)
        self.words = ir.VectorType(ir.IntType(bits * self.slots), LANES)

    def matrices(self, cells: ir.Value, across: ir.Value) -> list[ir.Value]:
        """Interpolate across: each cell near the tile adds its entries, weighted by its nearness."""
        b, index = self.builder, ir.IntType(64)
        count = 2 * self.channels * (self.channels + 1)
        position = b.load(b.bitcast(across, _FLOATS.as_pointer()), align=4)
        first, last = (b.fptosi(b.extract_element(position, index(lane)), index) for lane in (0, LANES - 1))
        sums = [cgutils.alloca_once_value(b, _FLOATS(0)) for _ in range(count)]
        with cgutils.for_range(b, b.add(last, index(2)), first) as cell:
            distance = self._call("fabs", b.fsub(position, self.broadcast(b.sitofp(cell.index, ir.FloatType()))))
            nearness = b.fsub(_FLOATS(1), distance)
            weight = b.select(b.fcmp_ordered(">", nearness, _FLOATS(0)), nearness, _FLOATS(0))
            entries = b.gep(cells, [b.mul(cell.index, index(count))])
            for number, total in enumerate(sums):
                entry = self.broadcast(b.load(b.gep(entries, [index(number)])))
                b.store(self._call("fmuladd", entry, weight, b.load(total)), total)
        return [b.load(total) for total in sums]

    def corrected(self, planes: list[ir.Value], matrices: list[ir.Value], blend: ir.Value) -> list[ir.Value]:
        pairs = zip(matrices[0::2], matrices[1::2], strict=True)
        entries = (self._call("fmuladd", change, blend, above) for above, change in pairs)
        results = []
        for _ in planes:
            *weights, total = (next(entries) for _ in range(len(planes) + 1))
            for weight, plane in zip(weights, planes, strict=True):
                total = self._call("fmuladd", weight, plane, total)
            results.append(total)
        return results

    def load_pixels(self, address: ir.Value) -> list[ir.Value]:
        b = self.builder
        # Two overlapping loads of a power-of-two length: LLVM takes a vector of 48 apart byte by byte.
        half = ir.VectorType(ir.IntType(self.bits), LANES * self.slots // 2)
        skip = self.pixels.count - half.count
        halves = (b.load(b.bitcast(b.gep(address, [_WORD(at)]), half.as_pointer()), align=1) for at in (0, skip))
        order = [
            lane * self.channels + slot % self.channels + (half.count - skip) * (2 * lane >= LANES)
            for lane in range(LANES)
            for slot in range(self.slots)
        ]
        words = b.bitcast(b.shuffle_vector(*halves, ir.VectorType(_WORD, len(order))(order)), self.words)
        levels = (
            b.and_(b.lshr(words, self.words(channel * self.bits)), self.words(2**self.bits - 1))
            for channel in range(self.channels)
        )
        return [b.sitofp(self._resized(level, _INTEGERS), _FLOATS) for level in levels]

    def store_pixels(self, planes: list[ir.Value], address: ir.Value) -> None:
        b, words = self.builder, self.words(0)
        for channel, plane in enumerate(planes):
            level = self._call("smax", b.fptosi(plane, _INTEGERS), _INTEGERS(0))
            level = self._call("smin", level, _INTEGERS(2**self.bits - 1))
            words = b.or_(words, b.shl(self._resized(level, self.words), self.words(channel * self.bits)))
        order = [lane * self.slots + channel for lane in range(LANES) for channel in range(self.channels)]
        pixels = self._shuffled(b.bitcast(words, self.padded), order)
        b.store(pixels, b.bitcast(address, self.pixels.as_pointer()), align=1)

    def prefetch(self, address: ir.Value) -> None:
        """A hint, harmless on an address past the end of the array."""
        declaration = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(self.builder.module, declaration, "llvm.prefetch.p0")
        self.builder.call(function, [self.builder.bitcast(address, cgutils.voidptr_t), _WORD(0), _WORD(2), _WORD(1)])

    def broadcast(self, scalar: ir.Value) -> ir.Value:
        return self._shuffled(self.builder.insert_element(_FLOATS(0), scalar, _WORD(0)), [0] * LANES)

    def _shuffled(self, vector: ir.Value, order: list[int]) -> ir.Value:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(order))(order))

    def _resized(self, vector: ir.Value, kind: ir.VectorType) -> ir.Value:
        wider = kind.element.width > vector.type.element.width
        return self.builder.zext(vector, kind) if wider else self.builder.trunc(vector, kind)

    def _call(self, name: str, *operands: ir.Value) -> ir.Value:
        kind = operands[0].type
        full_name = f"llvm.{name}.v{LANES}{'f32' if kind == _FLOATS else 'i32'}"
        declaration = ir.FunctionType(kind, [kind] * len(operands))
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, declaration, full_name), operands)
