"""Which channels carry something of their own. Dead and copied ones would only mislead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bsscli.base.arrays import Doubles, Floats

# Shares of power. A copy that was scaled and stored in 16 bits differs by its rounding noise,
# while close microphones in a quiet room predict each other far better together than in pairs.
DEAD = 1e-7
COPY = 1e-5
COMBINATION = 1e-7
NOTABLE_OFFSET = 0.01


@dataclass(frozen=True)
class Moments:
    """Sums over samples, which add up from block to block."""

    length: int
    sums: Doubles
    products: Doubles

    @staticmethod
    def of(blocks: Iterable[Floats]) -> Moments:
        length, sums, products = 0, np.zeros(1), np.zeros((1, 1))
        for block in blocks:
            exact = block.astype(np.float64)
            length += exact.shape[1]
            sums, products = sums + exact.sum(axis=1), products + exact @ exact.T
        return Moments(length, sums, products)


class Channels:
    """All channels are close to `expansion` @ the `kept` ones, plus `offsets`."""

    def __init__(self, moments: Moments, kept: list[int] | None = None) -> None:
        """`kept` overrules the search, for filters that were learnt on those channels."""
        self.length = moments.length
        means, squares = moments.sums / self.length, moments.products.diagonal() / self.length
        self.covariance = moments.products / self.length - np.outer(means, means)
        self.powers = self.covariance.diagonal()
        # Taking a slight offset away would only turn digital silence into a constant.
        self.offsets = np.where(means**2 > NOTABLE_OFFSET * self.powers, means, 0)
        self.live = (self.powers > DEAD * self.powers.max()) & (self.powers > 1e-13 * squares)
        self.kept = list(kept or [])
        self.copies: dict[int, list[int]] = {}
        for channel in map(int, np.flatnonzero(self.live)):
            if channel in self.kept:
                continue
            if originals := kept or self._originals(channel):
                self.copies[channel] = originals
            else:
                self.kept.append(channel)
        self.expansion = np.eye(len(means))[:, self.kept]
        for channel, originals in self.copies.items():
            columns = [self.kept.index(original) for original in originals]
            self.expansion[channel, columns] = self._regression(channel, originals)

    def independent(self, audio: Floats) -> Floats:
        return audio[self.kept] - self.offsets[self.kept, None].astype(np.float32)

    def _regression(self, channel: int, others: list[int]) -> Doubles:
        among = self.covariance[np.ix_(others, others)]
        return np.linalg.lstsq(among, self.covariance[others, channel])[0].astype(np.float64)

    def _unexplained(self, channel: int, others: list[int]) -> float:
        explained = self.covariance[channel, others] @ self._regression(channel, others)
        return float(1 - explained / self.powers[channel])

    def _originals(self, channel: int) -> list[int]:
        for other in self.kept:
            if self._unexplained(channel, [other]) < COPY:
                return [other]
        mixed = self.kept and self._unexplained(channel, self.kept) < COMBINATION
        return list(self.kept) if mixed else []

    def remarks(self, numbers: tuple[int, ...]) -> Iterator[str]:
        if not self.live.any():
            yield "the recording is silent, and so are the stems."
            return
        if dead := [str(numbers[channel]) for channel in np.flatnonzero(~self.live)]:
            which = f"channels {', '.join(dead)} are" if dead[1:] else f"channel {dead[0]} is"
            yield f"{which} silent; using the rest."
        for channel, originals in self.copies.items():
            what = "a mix of earlier channels"
            if len(originals) == 1:
                gain = self.expansion[channel, self.kept.index(originals[0])]
                kind = "an inverted" if gain < 0 else "a" if abs(gain - 1) < 0.01 else "a scaled"
                what = f"{kind} copy of channel {numbers[originals[0]]}"
            yield f"channel {numbers[channel]} is {what}; using the rest."
