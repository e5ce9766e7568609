"""Transform lengths."""

SHORTEST_WINDOW, LONGEST_WINDOW = 16, 1 << 20


def fast_size(wanted: float) -> int:
    """The nearest multiple of 4 whose only prime factors are 2, 3 and 5."""
    odd_parts = [3**threes * 5**fives for threes in range(5) for fives in range(4)]
    sizes: list[int] = [odd << twos for odd in odd_parts for twos in range(2, 26)]
    return min(sorted(sizes), key=lambda size: abs(size - max(wanted, SHORTEST_WINDOW)))
