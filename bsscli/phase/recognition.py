"""Recognise how some magnitude spectrograms were made, by holding a few frames against the mixture.

Rough estimates fit some odd convention best by chance, and gain little from the right one. So what
was stated, or is usual, stands until the evidence against it is strong.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.rates import length_at
from bsscli.dsp.tape import Tape
from bsscli.phase.conventions import COSINE_SUMS, Convention
from bsscli.phase.estimates import survey_magnitudes
from bsscli.phase.fitting import detail, exponent, likeness, misfit

RATES = 22050, 16000, 44100, 48000, 8000, 11025, 12000, 24000, 32000, 88200, 96000
HOPS_TRIED = 3  # for each rate and padding, if the number of frames allows several
SAMPLED_VALUES = 24_000
FEWEST_FRAMES = 10
MOST_FRAMES = 60
EXACT, CLOSE = 0.002, 0.02  # misfits: nothing left to look for, and as good as proof
# Another convention must cut the misfit to this share: of a default's, and of a stated one's.
BETTER, FAR_BETTER = 0.75, 0.4
# Likenesses: not unrelated, enough to believe a guess, and so much that no other rate can compete.
RELATED = 0.1
EVIDENT = 0.4
ALIKE = 0.7


class Fit(NamedTuple):
    convention: Convention
    misfit: float
    likeness: float


def _is_round(convention: Convention) -> bool:
    """Whether its hop is one that a person would choose, such as a multiple of 5 ms."""
    rate, window, hop = convention[:3]
    return window % hop == 0 or hop % 64 == 0 or hop % 100 == 0 or (hop * 200 + 199) % rate < 400


class Recogniser:
    """`read` gives one frame of all the sources as (source, bin), and `listen` the mixture, as
    blocks of one channel at any rate."""

    def __init__(
        self,
        read: Callable[[int], Floats],
        frames: int,
        listen: Callable[[int], Iterator[Floats]],
        rate: int,
        length: int,
    ) -> None:
        self.frames, self.listen, self.rate, self.length = frames, listen, rate, length
        ends = np.array([0, frames - 1])
        self._end_values = np.stack([read(int(frame)) for frame in ends], axis=1)
        count = int(
            np.clip(SAMPLED_VALUES // self._end_values.shape[2], FEWEST_FRAMES, MOST_FRAMES)
        )
        margin = min(8, (frames - 1) // 4)  # as the frames at the ends depend on the padding
        spread = np.unique(np.linspace(margin, frames - 1 - margin, 3 * count).astype(np.intp))
        values = np.stack([read(int(frame)) for frame in spread], axis=1)
        loud = np.sort(np.argsort(-values.sum(axis=(0, 2)), kind="stable")[:count])
        self._level = np.float32(values.max() or 1)
        self._values = values[:, loud] / self._level
        self._given = np.r_[0, spread[loud], frames - 1]  # the frames at which to listen
        self._heard: dict[tuple[int, int, bool], Floats] = {}

    def fits_shape(self, convention: Convention) -> bool:
        """Programs differ in whether they keep a last, partial frame."""
        length, stft = length_at(self.length, self.rate, convention.rate), convention.stft
        least = stft.given_frames(length) - (convention.padding != "none")
        return least <= self.frames <= stft.librosa_frames(length) + 1

    def _grids(self, start: Convention, rate: int) -> list[Convention]:
        """The likeliest placings of frames at one rate that give the arrays' number."""
        length, grids = length_at(self.length, self.rate, rate), []
        least = max((length - start.window) // self.frames, 1)
        hops = range(least, min(length // max(self.frames - 2, 1), start.window) + 1)
        for padding in "zeros" if start.padding == "none" else start.padding, "none":
            placed = (start._replace(rate=rate, hop=hop, padding=padding) for hop in hops)
            ranked = sorted(
                filter(self.fits_shape, placed),
                key=lambda grid: (grid.hop == start.hop, _is_round(grid), grid.hop & -grid.hop),
            )
            grids += ranked[-HOPS_TRIED:]
        return grids

    def _hear(self, grids: list[Convention]) -> None:
        """In one pass, the mixture under the sampled frames of some grids of one rate."""
        keys = {_grid_key(grid): grid.stft.starts(self._given) for grid in grids}
        if not (keys := {key: starts for key, starts in keys.items() if key not in self._heard}):
            return
        window, tape = grids[0].window, Tape(self.listen(grids[0].rate), grids[0].window)
        wanted = sorted({int(start) for starts in keys.values() for start in starts})
        spans = {start: tape.read(start, start + window)[0].copy() for start in wanted}
        self._heard |= {key: np.array([spans[s] for s in starts]) for key, starts in keys.items()}

    def _mixture(self, convention: Convention) -> Floats:
        spans = self._heard[_grid_key(convention)][1:-1]
        return convention.stft.measured(spans)

    def _likeness(self, convention: Convention) -> float:
        return likeness(self._mixture(convention), convention.magnitudes(self._values))

    def _judge(self, start: Convention) -> Callable[[Convention], float]:
        """The misfit of other windows than that of `start`, under which the sources are scaled."""
        sources, mixture = start.magnitudes(self._values), self._mixture(start).ravel()
        gains = survey_magnitudes(mixture, sources.reshape(len(sources), -1), each=True).gains
        sources = sources * (gains / gains.max()).astype(np.float32)[:, None, None]
        return cache(lambda convention: misfit(self._mixture(convention), sources))

    def _with_window(self, start: Convention, bar: float) -> Fit:
        """`start` stands unless another window cuts its misfit to the share `bar`."""
        judge = self._judge(start)
        own = Fit(start, judge(start), self._likeness(start))
        if own.misfit < EXACT:
            return own
        lengths = [n * start.window // 4 for n in (4, 3, 2, 1)]
        tried = (
            start._replace(window_shape=s, win_length=n) for s, n in product(COSINE_SUMS, lengths)
        )
        by_shape = {rival.window_shape: rival for rival in sorted(tried, key=judge, reverse=True)}
        tuned = [_tuned(rival, judge) for rival in sorted(by_shape.values(), key=judge)[:3]]
        # A window that fills its frame is the usual thing, so a shorter one must earn its place.
        best = min(tuned, key=lambda c: judge(c) / (1 if c.win_length == c.window else BETTER))
        rival = Fit(best, judge(best), self._likeness(best))
        convincing = max(EVIDENT, own.likeness + RELATED / 2)
        borne_out = rival.misfit < CLOSE or rival.likeness > convincing
        return rival if borne_out and rival.misfit < bar * own.misfit else own

    def _on_grid(self, start: Convention, stated: set[str]) -> Fit:
        bar = FAR_BETTER if stated & {"window_shape", "win_length"} else BETTER
        fit = self._with_window(start, bar)
        if (1 + (exponent(self._mixture(fit.convention), self._values) > 1.5)) == start.power:
            return fit
        other = self._with_window(start._replace(power=3 - start.power), bar)
        bar = FAR_BETTER if "power" in stated else BETTER
        return other if other.misfit < bar * fit.misfit and other.likeness > EVIDENT else fit

    def _with_padding(self, convention: Convention, bar: float) -> Convention:
        """Judged by the first and last frames, where the padding is heard."""
        if convention.padding == "none":
            return convention
        length = length_at(self.length, self.rate, convention.rate)
        starts = convention.stft.starts(self._given[[0, -1]])
        spans = self._heard[_grid_key(convention)][[0, -1]]
        # With the other frames beside them, the ends cannot be put right by a gain.
        sources = np.hstack([self._end_values / self._level, self._values])
        sources = convention.magnitudes(sources)

        def judge(padding: str) -> float:
            stft = convention._replace(padding=padding).stft
            inside = (
                span[max(-at, 0) : max(length - at, 0)]
                for at, span in zip(starts, spans, strict=True)
            )
            ends = [
                stft.padded(part, min(at, 0), stft.window)
                for at, part in zip(starts, inside, strict=True)
            ]
            spectra = stft.measured(np.array(ends))
            return misfit(np.vstack([spectra, self._mixture(convention)]), sources, len(spectra))

        other = "zeros" if convention.padding == "reflect" else "reflect"
        better = judge(other) < bar * judge(convention.padding)
        return convention._replace(padding=other) if better else convention

    def _guesses(self, grids: Iterable[Convention], hop: int, stated: set[str]) -> list[Fit]:
        """The likeliest of some grids, if they prove themselves. `hop` is the expected one."""

        def promise(grid: Convention) -> float:
            short = self._likeness(grid._replace(win_length=grid.window // 3))
            return max(self._likeness(grid), short) + RELATED * _is_round(grid)

        fits = [self._on_grid(grid, stated) for grid in sorted(grids, key=promise)[-2:]]
        # Some odd hop gives any number of frames, even to arrays of just a part of the mixture.
        return [
            fit
            for fit in fits
            if fit.likeness > EVIDENT
            and (_is_round(fit.convention) or fit.convention.hop == hop or fit.misfit < CLOSE)
        ]

    def _is_related(self, fit: Fit) -> bool:
        """Unless the arrays have a pattern, and it fits the wrong moments as well as the right."""
        mixture, sources = self._mixture(fit.convention), fit.convention.magnitudes(self._values)
        if fit.likeness > EVIDENT or detail(np.linalg.norm(sources, axis=0)).std() < 0.5:
            return True
        by_chance = likeness(np.roll(mixture, len(mixture) // 2, 0), sources)
        return fit.likeness > by_chance + RELATED / 2

    def convention(self, start: Convention, stated: set[str]) -> Convention | None:
        """`start` holds what was `stated`, and the defaults. None if nothing matches."""
        grids = [grid for grid in self._grids(start, start.rate) if grid != start]
        self._hear([start, *grids])
        # Even with the wrong shape it is a rival, as the arrays may be of a part of the mixture.
        own, whole = self._on_grid(start, stated), self.fits_shape(start)
        guesses = [] if own.misfit < EXACT and whole else self._guesses(grids, start.hop, stated)
        if all(fit.likeness < ALIKE for fit in [own] * whole + guesses):
            rates = [rate for rate in dict.fromkeys([self.rate, *RATES]) if rate != start.rate]
            others = [self._grids(start, rate) for rate in rates]
            for at_one_rate in filter(None, others):
                self._hear(at_one_rate)
            guesses += self._guesses(chain(*others), start.hop, stated)
        if related := self._is_related(own):
            guesses = [guess for guess in guesses if _beats(guess, own)]
        if not (fits := guesses or [own] * (whole and related)):
            return None
        most = max(fit.likeness for fit in fits)
        best = min(
            (fit for fit in fits if fit.likeness >= most - RELATED), key=lambda fit: fit.misfit
        )
        return self._with_padding(best.convention, FAR_BETTER if "padding" in stated else BETTER)


def _beats(guess: Fit, own: Fit) -> bool:
    closer = guess.misfit < BETTER * own.misfit and guess.likeness > own.likeness
    return closer or guess.likeness > 2 * own.likeness


def _grid_key(convention: Convention) -> tuple[int, int, bool]:
    return convention.rate, convention.hop, convention.padding == "none"


def _tuned(convention: Convention, judge: Callable[[Convention], float]) -> Convention:
    """Move the window's length in ever smaller steps, while that helps."""
    least, step = judge(convention), convention.win_length // 5
    while step:
        lengths = (convention.win_length + step, convention.win_length - step)
        near = [
            convention._replace(win_length=n)
            for n in lengths
            if convention.hop <= n <= convention.window
        ]
        scored = [(judge(rival), rival) for rival in near]
        if scored and min(scored)[0] < least:
            least, convention = min(scored)
        else:
            step //= 2
    return convention
