"""Remove the clicks from one channel."""

import numpy as np

from bsscli.base.arrays import Doubles, Indices
from bsscli.base.errors import BssError
from bsscli.restoration import clicks
from bsscli.restoration.region import Region
from bsscli.settings.repair_settings import DeclickSettings

PIECE_SECONDS, POINT_SECONDS = 20, 0.001
FITS, FITS_FROM_SILENCE = 1, 5


class Declick:
    noun = "click"

    def __init__(self, settings: DeclickSettings, rate: int) -> None:
        self.settings, self.rate, self.margin = settings, rate, clicks.margin(rate)
        self.piece = PIECE_SECONDS * rate

    def _marked_gaps(self, marked: list[Region], length: int) -> Indices:
        """A point label stands for a moment around it. Labels that touch are joined."""
        gaps = np.array([region[:2] for region in marked], np.intp)
        gaps[gaps[:, 0] == gaps[:, 1]] += np.array([-1, 1]) * max(
            round(POINT_SECONDS * self.rate), 1
        )
        gaps = clicks.joined(np.clip(gaps, 0, length))
        gaps = gaps[gaps[:, 1] > gaps[:, 0]]
        if (longest := np.diff(gaps).max(initial=0)) > clicks.LONGEST_GAP:
            raise BssError(
                f"a label spans {longest} samples or more, and declick fills at most "
                f"{clicks.LONGEST_GAP}. Shorten it, or use bss inpaint."
            )
        return gaps

    def __call__(
        self, signal: Doubles, marked: list[Region] | None
    ) -> tuple[Doubles, list[Region]]:
        # Mirrored oddly, the ends continue smoothly.
        observed = np.pad(signal, 2 * self.margin, "reflect", reflect_type="odd")
        inside = slice(2 * self.margin, 2 * self.margin + len(signal))
        if marked is None:
            gaps, cleaned = clicks.find_clicks(observed, self.rate, self.settings.threshold)
            gaps = gaps[(gaps[:, 0] >= inside.start) & (gaps[:, 1] <= inside.stop)]
        else:
            gaps, cleaned = self._marked_gaps(marked, len(signal)) + inside.start, observed.copy()
            cleaned[clicks.covered(gaps)] = 0
        samples, removed, method = (
            clicks.covered(gaps),
            np.zeros(len(observed)),
            self.settings.method,
        )
        if method == "ar" or not len(gaps):
            fits = FITS if marked is None else FITS_FROM_SILENCE
            filled = clicks.interpolate(observed, cleaned, gaps, self.rate, fits)
            removed[samples] = observed[samples] - filled[samples]
        else:
            from bsscli.restoration.lost_frames import likely_damage, repaired_frames

            whole = repaired_frames(cleaned.astype(np.float32), samples, self.rate, method)
            removed[samples] = likely_damage(observed - whole, gaps)
        return removed[inside], [Region(*gap) for gap in (gaps - inside.start).tolist()]
