"""From a recording of one talker to that talker alone, piece by piece."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.base.text import listed
from bsscli.dsp.channels import Channels, Moments
from bsscli.dsp.segments import crossfaded, overlapping
from bsscli.inputs.recording import Recording, checked_blocks, heard_channels
from bsscli.pipelines.dereverberation import OVERLAP_SECONDS, piece_size
from bsscli.pipelines.planning import check_recording
from bsscli.recipes.talker import clean_talker
from bsscli.settings.declaration import Values
from bsscli.settings.enhance_settings import EnhanceSettings

LONGEST_PIECE = 40  # seconds for which the talker is taken to stay in place
SHORTEST_SAMPLE, LONGEST_SAMPLE = 0.2, 20  # seconds of --noise
LOWEST_RATE, TONES_NAMED = 1000, 8


class Enhancement:
    def __init__(
        self,
        recording: Recording,
        settings: EnhanceSettings,
        journal: Journal,
        noise: Floats | None = None,
    ) -> None:
        """`noise` is a (channel, sample) recording of the noise alone, at the same rate."""
        self.recording, self.settings, self.journal = recording, settings, journal
        check_recording(recording, None)
        if recording.rate < LOWEST_RATE:
            raise BssError(f"{recording.rate} Hz holds no speech; the least is {LOWEST_RATE} Hz.")
        allowed = heard_channels(recording, settings.ref_mic)
        self.channels = Channels(Moments.of(checked_blocks(recording)))
        self.length, live = self.channels.length, self.channels.live
        self.reference = next((row for row in allowed if live[row]), allowed[0])
        if not live.any():
            journal.notice("the recording is silent, and so is the result.")
        elif not live[self.reference]:
            raise BssError(f"--ref-mic {settings.ref_mic} is silent. Choose another channel.")
        else:
            for remark in self.channels.remarks(recording.numbers):
                journal.notice(remark)
        self._sample = None if noise is None else self._matched(noise)
        self._hum, self._energies = set[int](), np.zeros(2)

    def _matched(self, noise: Floats) -> Floats:
        """The sample's counterparts of the channels in use, or else its first channel."""
        rate, rows = self.recording.rate, np.array(self.recording.numbers) - 1
        if noise.shape[1] < SHORTEST_SAMPLE * rate:
            raise BssError(
                f"the sample of noise lasts {noise.shape[1] / rate:.2f} s; "
                f"it needs {SHORTEST_SAMPLE} s or more."
            )
        noise = noise[:, : LONGEST_SAMPLE * rate]
        if len(noise) != len(rows) and len(noise) > rows.max():
            noise = noise[rows]
        sample: Floats = noise[self.channels.kept or [0] if len(noise) == len(rows) else [0]]
        sample -= sample.mean(axis=1, keepdims=True)
        if not sample.any():
            raise BssError("the sample of noise is silent, so nothing can be learnt from it.")
        return sample

    def _pieces(self) -> Iterator[tuple[int, Floats]]:
        rate, settings = self.recording.rate, self.settings
        longest = min(piece_size(self.recording), LONGEST_PIECE * rate)
        active = (
            self.channels.kept and (settings.dereverb or settings.denoise) and settings.strength
        )
        heard = self.channels.expansion[self.reference]
        for start, piece in overlapping(
            self.recording.blocks(), self.length, longest, OVERLAP_SECONDS * rate
        ):
            self.journal.begin_piece(start, piece.shape[1], self.length, rate)
            removed = np.zeros_like(original := piece[self.reference])
            # Padding is no pause: it would say that there is no noise.
            if active and len(sounding := np.flatnonzero(piece.any(axis=0))):
                inner = slice(sounding[0], sounding[-1] + 1)
                own = self.channels.independent(piece[:, inner])
                voice, hum = clean_talker(own, rate, heard, settings, self._sample)
                removed[inner] = min(settings.strength, 1) * (original[inner] - voice)
                self._hum.update(hum)
            yield start, np.array([original - removed, removed])

    def blocks(self) -> Iterator[Floats]:
        """The talker and what was removed, as (2, 1, sample). They sum to the reference channel."""
        for block in crossfaded(self._pieces(), self.length, OVERLAP_SECONDS * self.recording.rate):
            self._energies += np.einsum("nt,nt->n", block, block, dtype=np.float64)
            if not np.isfinite(self._energies).all():
                raise BssError("the result overflowed. Lower the level of the input.")
            yield block[:, None]
        if tones := [f"{hz} Hz" for hz in self._tones()]:
            self.journal.notice(f"removed steady tones at {listed(tones, TONES_NAMED)}.")

    def _tones(self) -> list[int]:
        """A tone that wanders is named once."""
        return [hz for hz in sorted(self._hum) if self._hum.isdisjoint(range(hz - 3, hz))]

    def summary(self) -> Values:
        """After the last block. `removed_db` is the level of what was removed against the rest."""
        kept, removed = self._energies
        return {
            "ref_mic": self.recording.numbers[self.reference],
            "removed_db": round(float(10 * np.log10(removed / kept)), 1)
            if kept * removed
            else None,
            "tones_hz": self._tones(),
        }
