"""Remove the clicks from one channel."""

import numpy as np

from bsscli.base.arrays import Doubles, Indices
from bsscli.base.errors import BssError
from bsscli.restoration import clicks
from bsscli.restoration.gaps import LONGEST_GAP, covered, interpolate, joined
from bsscli.restoration.region import Region
from bsscli.settings.repair_settings import Declicking
lazy from bsscli.restoration.lost_frames import clicks_by_frames

PIECE_SECONDS, POINT_SECONDS = 20, 0.001
FITS_FROM_SILENCE = 5


class Declick:
    noun = "click"

    def __init__(self, settings: Declicking, rate: int) -> None:
        self.settings, self.rate, self.margin = settings, rate, clicks.margin(rate)
        self.piece = PIECE_SECONDS * rate

    def _marked_gaps(self, marked: list[Region], length: int) -> Indices:
        """A point label stands for a moment around it. Labels that touch are joined."""
        gaps = np.array([region[:2] for region in marked], np.intp)
        reach = max(round(POINT_SECONDS * self.rate), 1)
        gaps[gaps[:, 0] == gaps[:, 1]] += -reach, reach
        gaps = joined(np.clip(gaps, 0, length))
        gaps = gaps[gaps[:, 1] > gaps[:, 0]]
        if (longest := np.diff(gaps).max(initial=0)) > LONGEST_GAP:
            raise BssError(
                f"a label spans {longest} samples or more, and declick fills at most "
                f"{LONGEST_GAP}. Shorten it, or use bss inpaint."
            )
        return gaps

    def __call__(
        self, signal: Doubles, marked: list[Region] | None
    ) -> tuple[Doubles, list[Region]]:
        rate, method = self.rate, self.settings.method
        # Mirrored oddly, the ends continue smoothly.
        observed = np.pad(signal, self.margin, "reflect", reflect_type="odd")
        inside = slice(self.margin, self.margin + len(signal))
        if marked is None:
            caution = self.settings.threshold / Declicking.threshold
            found = clicks.find_clicks(observed, rate, len(signal) / rate, caution)
            (gaps, floors) = clicks.with_tails(observed, found, rate)
            cleaned = found.cleaned
            fits = 1
        else:
            gaps = self._marked_gaps(marked, len(signal)) + inside.start
            cleaned, fits, floors = observed.copy(), FITS_FROM_SILENCE, np.zeros(len(covered(gaps)))
            cleaned[covered(gaps)] = 0
        if method == "ar" or marked:
            interpolate(observed, cleaned, gaps, rate, fits, floors)
        removed = observed - cleaned
        if method != "ar" and len(gaps):
            removed = clicks_by_frames(observed, removed, gaps, rate, method)
        gaps = np.clip(gaps - inside.start, 0, len(signal))
        return removed[inside], [Region(*gap) for gap in gaps.tolist() if gap[1] > gap[0]]
