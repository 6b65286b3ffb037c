"""Vector instructions for the kernel, and the few in which processors differ.

Every value is an LLVM vector with one lane for each pixel of a tile's row.
"""

from collections.abc import Iterable

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

BYTE, SHORT, INT, FLOAT = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()

# This is Numba's target, so NUMBA_CPU_NAME and NUMBA_CPU_FEATURES restrict the kernel too.
_TRIPLE, _PROCESSOR, _SWITCHES = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = {switch[1:] for switch in _SWITCHES.split(",") if switch.startswith("+")}
_TELLING_FEATURES = ("ssse3", "avx2", "fma", "avx512f", "avx512vbmi", "neon", "sve")


class Vectors:
    """Portable code, which LLVM can lower for any processor. A subclass replaces what its processor does better."""

    name = "portable"
    lanes = 8
    registers = 32  # This is how many vector registers the processor has.
    rounding_multiply: str | None = None

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder
        self.shorts, self.ints, self.floats = (ir.VectorType(kind, self.lanes) for kind in (SHORT, INT, FLOAT))

    def multiply(self, first: ir.Value, second: ir.Value) -> ir.Value:
        """The product of two vectors of shorts, divided by 2**15 and rounded."""
        if self.rounding_multiply:
            return self.call(self.rounding_multiply, self.shorts, first, second)
        b = self.builder
        product = b.mul(b.sext(first, self.ints), b.sext(second, self.ints))
        return b.trunc(b.ashr(b.add(product, self.ints(1 << 14)), self.ints(15)), self.shorts)

    def load_pixels(self, address: ir.Value, channels: int, sample: ir.IntType, centred: bool) -> list[ir.Value]:
        """One vector of shorts for each channel of interleaved pixels.

        A byte becomes the high half of its short. If `centred`, 128 is taken from it first.
        """
        b, samples = self.builder, self.load(address, ir.VectorType(sample, self.lanes * channels))
        samples = b.xor(samples, samples.type(-128 * centred))
        planes = [self.shuffle(samples, range(channel, samples.type.count, channels)) for channel in range(channels)]
        return [b.shl(b.zext(plane, self.shorts), self.shorts(8)) for plane in planes] if sample == BYTE else planes

    def store_pixels(self, planes: list[ir.Value], address: ir.Value, sample: ir.IntType) -> None:
        """Interleave vectors of shorts. For bytes they are taken as signed, and saturated."""
        if sample == BYTE:
            clamped = (
                self.apply("smin", self.apply("smax", plane, self.shorts(0)), self.shorts(255)) for plane in planes
            )
            planes = [self.builder.trunc(plane, ir.VectorType(BYTE, self.lanes)) for plane in clamped]
        if len(planes) == 3:
            order = (channel * self.lanes + lane for lane in range(self.lanes) for channel in range(3))
            planes = [self.shuffle(self.join(*planes[:2]), order, self.join(planes[2], planes[2]))]
        self.store(planes[0], address)

    def load(self, address: ir.Value, kind: ir.Type) -> ir.Value:
        """Addresses are integers that count bytes."""
        return self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), align=1)

    def store(self, value: ir.Value, address: ir.Value) -> None:
        self.builder.store(value, self.builder.inttoptr(address, value.type.as_pointer()), align=1)

    def offset(self, address: ir.Value, size: int, count: ir.Value | None = None) -> ir.Value:
        """The address `size` bytes further on, or `count` times as far."""
        distance = address.type(size)
        return self.builder.add(address, distance if count is None else self.builder.mul(distance, count))

    def prefetch(self, address: ir.Value) -> None:
        """A hint to fill the second-level cache, so an address past the end of the array is harmless."""
        pointer = self.builder.inttoptr(address, cgutils.voidptr_t)
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT(0), INT(2), INT(1))

    def broadcast(self, scalar: ir.Value) -> ir.Value:
        vector = self.builder.insert_element(ir.VectorType(scalar.type, self.lanes)(None), scalar, INT(0))
        return self.shuffle(vector, [0] * self.lanes)

    def keep(self, comparison: str, vector: ir.Value, bound: float) -> ir.Value:
        """Keep the floats that are "<" or ">" the bound, and put the bound in place of the others."""
        bounds = self.floats(bound)
        return self.builder.select(self.builder.fcmp_ordered(comparison, vector, bounds), vector, bounds)

    def join(self, first: ir.Value, second: ir.Value) -> ir.Value:
        return self.shuffle(first, range(2 * first.type.count), second)

    def shuffle(self, vector: ir.Value, order: Iterable[int], second: ir.Value | None = None) -> ir.Value:
        """Pick lanes. Indices past the end of `vector` pick from `second`, which by default holds zeros."""
        indices = list(order)
        return self.builder.shuffle_vector(
            vector, second or vector.type(None), ir.VectorType(INT, len(indices))(indices)
        )

    def apply(self, name: str, *operands: ir.Value) -> ir.Value:
        """Call one of LLVM's portable intrinsics whose result has the type of its operands."""
        kind = operands[0].type
        return self.call(f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *operands)

    def call(self, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
        declaration = ir.FunctionType(result, [operand.type for operand in operands])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, declaration, name), operands)


class Neon(Vectors):
    name = "NEON"
    rounding_multiply = "llvm.aarch64.neon.sqrdmulh.v8i16"


class Ssse3(Vectors):
    name = "SSSE3"
    registers = 16
    rounding_multiply = "llvm.x86.ssse3.pmul.hr.sw.128"


class Avx2(Vectors):
    """AVX2 moves bytes cheaply only within each half of a register, so each half holds eight whole colour pixels."""

    name = "AVX2"
    lanes = 16
    registers = 16
    rounding_multiply = "llvm.x86.avx2.pmul.hr.sw"

    _BYTES, _HALF = ir.VectorType(BYTE, 32), ir.VectorType(BYTE, 16)
    # The 48 bytes of a tile's row are covered by two overlapping registers. These are the places of their bytes.
    _ENDS, _MIDDLE = (*range(16), *range(32, 48)), tuple(range(8, 40))

    def load_pixels(self, address: ir.Value, channels: int, sample: ir.IntType, centred: bool) -> list[ir.Value]:
        if (channels, sample) != (3, BYTE):
            return super().load_pixels(address, channels, sample, centred)
        b = self.builder
        ends = self.join(*(self.load(self.offset(address, start), self._HALF) for start in (0, 32)))
        middle = self.load(self.offset(address, 8), self._BYTES)
        ends, middle = (b.xor(run, self._BYTES(-128 * centred)) for run in (ends, middle))
        planes = []
        for channel in range(3):
            # No byte holds this channel in both registers, so a blend of the two has all of its samples.
            from_middle = [place % 3 == channel for place in self._MIDDLE]
            blend = self.shuffle(ends, (byte + 32 * taken for byte, taken in enumerate(from_middle)), middle)
            places = [(self._MIDDLE if taken else self._ENDS)[byte] for byte, taken in enumerate(from_middle)]
            found = (places.index(3 * pixel + channel, pixel // 8 * 16) % 16 for pixel in range(16))
            picks = [pick for byte in found for pick in (-1, byte)]
            planes.append(b.bitcast(self._pick(blend, picks), self.shorts))
        return planes

    def store_pixels(self, planes: list[ir.Value], address: ir.Value, sample: ir.IntType) -> None:
        if (len(planes), sample) != (3, BYTE):
            return super().store_pixels(planes, address, sample)
        blue_green, red = (
            self.call("llvm.x86.avx2.packuswb", self._BYTES, *pair) for pair in (planes[:2], planes[2:] * 2)
        )
        ends, middle = (
            self.builder.or_(
                self._pick(blue_green, [place // 3 % 8 + place % 3 * 8 if place % 3 < 2 else -1 for place in places]),
                self._pick(red, [place // 3 % 8 if place % 3 == 2 else -1 for place in places]),
            )
            for places in (self._ENDS, self._MIDDLE)
        )
        self.store(self.shuffle(ends, range(16)), address)
        self.store(middle, self.offset(address, 8))
        self.store(self.shuffle(ends, range(16, 32)), self.offset(address, 32))

    def _pick(self, vector: ir.Value, picks: list[int]) -> ir.Value:
        """Pick bytes within each half. A pick of -1 gives zero."""
        return self.call("llvm.x86.avx2.pshuf.b", self._BYTES, vector, self._BYTES(picks))


class Avx512(Vectors):
    name = "AVX-512"
    lanes = 32
    rounding_multiply = "llvm.x86.avx512.pmul.hr.sw.512"


def describe_target() -> str:
    """The processor that Numba compiles for, and those of its features that decide the kernels' speed."""
    features = ", ".join(feature for feature in _TELLING_FEATURES if feature in _FEATURES) or "no vector extensions"
    return f"Numba compiles for {_PROCESSOR} ({features}), with the kernel's {NATIVE.name} code"


def _for_this_processor() -> type[Vectors]:
    if _TRIPLE.startswith(("aarch64", "arm64")):
        return Neon
    by_feature = {"avx512vbmi": Avx512, "avx2": Avx2, "ssse3": Ssse3}
    return next((vectors for feature, vectors in by_feature.items() if feature in _FEATURES), Vectors)


NATIVE = _for_this_processor()
