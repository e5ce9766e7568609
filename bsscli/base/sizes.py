"""Transform lengths."""

from bisect import bisect_left

SHORTEST_WINDOW, LONGEST_WINDOW = 16, 1 << 20


_ODD_PARTS = [3**threes * 5**fives for threes in range(5) for fives in range(4)]
_FAST_SIZES: list[int] = sorted(odd << twos for odd in _ODD_PARTS for twos in range(2, 26))


def fast_size(wanted: float) -> int:
    """The nearest multiple of 4 whose only prime factors are 2, 3 and 5."""
    wanted = max(wanted, SHORTEST_WINDOW)
    above = bisect_left(_FAST_SIZES, wanted)
    return min(_FAST_SIZES[above - 1 : above + 1], key=lambda size: abs(size - wanted))
