"""Sets of operations as integers, a bit for each. One `&` then filters 50,000 of them in a few microseconds."""

from collections.abc import Collection, Iterable, Iterator
from compression import zstd
from functools import reduce
from itertools import islice
from operator import or_

# A bitmap of operations, and the points that each of them earns.
type Award = tuple[int, float]
# Enough for a score of 16,383.
_SCORE_BITS = 14


def has(bitmap: int, number: int) -> bool:
    return bool(bitmap >> number & 1)


def bitmap_of(numbers: Collection[int]) -> int:
    octets = bytearray(max(numbers, default=0) // 8 + 1)
    for number in numbers:
        octets[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(octets, "little")


def union(bitmaps: Iterable[int]) -> int:
    return reduce(or_, bitmaps, 0)


def packed(bitmap: int) -> bytes:
    length = (bitmap.bit_length() + 7) // 8
    return zstd.compress(bitmap.to_bytes(length, "little"), level=1)


def unpacked(data: bytes | memoryview) -> int:
    return int.from_bytes(zstd.decompress(data), "little")


class Scores:
    """A score for every operation at once, as a bit-sliced index: plane `i` holds bit `i` of each score."""

    def __init__(self) -> None:
        self.planes = [0] * _SCORE_BITS

    def add(self, operations: int, points: float) -> None:
        """Binary addition with a carry, done for all the operations together."""
        if not operations:
            return
        amount = round(points)
        carry = 0
        for bit, plane in enumerate(self.planes):
            if amount >> bit & 1:
                sum_without_carry = plane ^ operations
                self.planes[bit] = sum_without_carry ^ carry
                carry = (plane & operations) | (sum_without_carry & carry)
            elif carry:
                self.planes[bit] = plane ^ carry
                carry &= plane

    def add_first_that_applies(self, awards: Iterable[Award]) -> None:
        """Each operation gets the points of the first award that includes it."""
        awarded = 0
        for operations, points in awards:
            if operations:
                not_yet_awarded = operations ^ (operations & awarded)
                self.add(not_yet_awarded, points)
                awarded |= operations

    def tiers(self, among: int) -> Iterator[tuple[int, int]]:
        """Each score with the operations that have it, the highest first.

        The operations are split by the top bit of their scores, each half by the next bit, and so on.
        """
        stack = [(_SCORE_BITS, 0, among)]
        while stack:
            bits_left, score, operations = stack.pop()
            if not operations:
                continue
            if not bits_left:
                yield score, operations
                continue
            bit = bits_left - 1
            with_bit = operations & self.planes[bit]
            stack.append((bit, score, operations ^ with_bit))
            stack.append((bit, score + (1 << bit), with_bit))

    def at_least(self, points: int, among: int) -> int:
        """Scores are compared with `points` from the top bit down."""
        above = 0
        not_below = among
        for bit in reversed(range(_SCORE_BITS)):
            if points >> bit & 1:
                not_below &= self.planes[bit]
            else:
                above |= not_below & self.planes[bit]
        return above | not_below

    def best(self, among: int, skip: int, count: int) -> list[int]:
        """A page of numbers by falling score. Among equals, the operation listed first leads."""
        numbers: list[int] = []
        for _, operations in self.tiers(among):
            size = operations.bit_count()
            if skip >= size:
                skip -= size
                continue
            wanted = count - len(numbers)
            numbers += islice(_numbers_in(operations), skip, skip + wanted)
            skip = 0
            if len(numbers) == count:
                break
        return numbers


def _numbers_in(bitmap: int) -> Iterator[int]:
    """The lowest first."""
    while bitmap:
        without_lowest = bitmap & (bitmap - 1)
        yield (bitmap ^ without_lowest).bit_length() - 1
        bitmap = without_lowest
