"""Take the bleed out of close microphones, piece by piece."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from bsscli.base.arrays import Flags, Floats
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.segments import Reader, crossfaded, overlapping
from bsscli.dsp.smoothing import block_means, runs
from bsscli.dsp.turns import Turn
from bsscli.inputs.synced import SyncedRecording
from bsscli.pipelines.appraisal import Appraisal
from bsscli.recipes.bleed import fades, find_bleed
from bsscli.settings.common import MOST_CHANNELS
from bsscli.settings.debleed_settings import Debleeding
from bsscli.spatial.nearness import Seating, find_seating, patch_levels, patch_size

# In seconds
SHORTEST, OVERLAP = 2, 2
SHORTEST_PIECE = 20
LONGEST_PIECE = 120
ALL_CHANNELS = 400
CONTEXT = 30  # to learn from, on both sides of a stretch in which some recorders were off
LONGEST_DROPOUT = 0.5  # for which a recorder still counts as running
GUARD = 0.03
PIECE_VALUES, SURVEY_PATCHES = 18_000_000, 32
MOST_REMOVED = 4  # times a track's power. Bleed can exceed it where it cancels the owner.


def _survey(recording: SyncedRecording) -> Seating:
    reader, size = Reader(recording.blocks()), SURVEY_PATCHES * patch_size(recording.rate)
    levels = []
    while (audio := reader.peek(size)).shape[1] >= patch_size(recording.rate):
        levels.append(patch_levels(audio, recording.rate))
        reader.drop(size)
    return find_seating(np.concatenate(levels, axis=2))


def _limit(bleed: Floats, track: Floats, block: int) -> None:
    """Nothing is added where a track has been muted, gated or cut."""
    allowed, found = MOST_REMOVED * block_means(track**2, block), block_means(bleed**2, block)
    if (found > allowed).any():
        gains = np.sqrt(np.divide(allowed, found, np.ones_like(found), where=found > allowed))
        bleed *= gains.repeat(block)[: len(bleed)]
        bleed[(track == 0) & (np.roll(track, 1) == 0) & (np.roll(track, -1) == 0)] = 0


class BleedRemoval:
    """Every channel is a microphone. `turns` and `removed_db` are complete after the last block."""

    def __init__(self, recording: SyncedRecording, settings: Debleeding, journal: Journal) -> None:
        self.recording, self.settings, self.journal = recording, settings, journal
        count, rate = len(recording.numbers), recording.rate
        if count < 2:
            raise BssError(
                "one microphone does not tell what is bleed. Give the other tracks as well."
            )
        if count > MOST_CHANNELS:
            raise BssError(f"{count} channels are too many; the limit is {MOST_CHANNELS}.")
        if recording.length < SHORTEST * rate:
            raise BssError(f"it is too short to learn the bleed from; the least is {SHORTEST} s.")
        self.seating = _survey(recording)
        self._spans = [
            recording.recorded(index)
            for index, track in enumerate(recording.tracks)
            for _ in track.numbers
        ]
        self._appraisal = Appraisal(rate, count, judged=False, timed=settings.turns)
        self._energies = np.zeros((2, count))  # of the tracks, and of what is removed
        self._explain()

    def _explain(self) -> None:
        names = [
            f"{track.name} channel {number}" if len(track.numbers) > 1 else track.name
            for track in self.recording.tracks
            for number in track.numbers
        ]
        owns = self.seating.owns
        if not len(owns):
            self.journal.notice("no source stands out at any microphone, so nothing is removed.")
            return
        for own in owns[owns.sum(axis=1) > 1]:
            pair = " and ".join(names[mic] for mic in np.flatnonzero(own))
            self.journal.notice(f"{pair} are about equally near to one source, and keep it.")
        for mic in np.flatnonzero(~owns.any(axis=0)):
            self.journal.notice(f"{names[mic]} may be unused, as no source stands out there.")

    def _stretches(self, start: int, length: int) -> Iterator[tuple[Flags, slice, slice]]:
        """The microphones that run, the part of a piece in which just those do, and its context."""
        rate = self.recording.rate
        spans = [np.clip(np.reshape(own, (-1, 2)) - start, 0, length) for own in self._spans]
        for mic, own in enumerate(spans):
            dropouts = np.flatnonzero(own[1:, 0] - own[:-1, 1] < LONGEST_DROPOUT * rate)
            spans[mic] = np.delete(own, [2 * dropouts + 1, 2 * dropouts + 2]).reshape(-1, 2)
        edges = np.unique(np.concatenate([[0, length], *map(np.ravel, spans)])).astype(np.intp)
        running = np.array(
            [np.searchsorted(np.ravel(own), edges[:-1], "right") % 2 for own in spans]
        )
        for index, (first, last) in enumerate(pairwise(edges)):
            mics = running[:, index] > 0
            low, high = next(
                run for run in runs(running[mics].min(axis=0, initial=1) > 0) if run[1] > index
            )
            low = max(edges[low], first - CONTEXT * rate)
            high = min(edges[high], last + CONTEXT * rate)
            yield mics, slice(first, last), slice(low, high)

    def _clean(self, start: int, piece: Floats) -> Floats:
        rate, length = self.recording.rate, piece.shape[1]
        self.journal.begin_piece(start, length, self.recording.length, rate)
        audio, clean = piece.astype(np.float32, copy=False), None
        sources = np.zeros(audio.shape, np.float32) if self.settings.turns else None
        for mics, part, context in self._stretches(start, length):
            if context.stop - context.start < SHORTEST * rate or not mics.any():
                continue
            seating = self.seating.at(mics)
            heard = audio[slice(None) if mics.all() else mics, context]
            bleeds, sounding = find_bleed(heard, rate, seating)
            clean = piece.copy() if clean is None else clean  # only now, to keep the peak low
            inside = slice(part.start - context.start, part.stop - context.start)
            for mic, bleed, own in zip(
                np.flatnonzero(mics), bleeds[:, inside], seating.owns.T, strict=True
            ):
                track = audio[mic, part]
                _limit(bleed, track, max(round(GUARD * rate), 1))
                if sources is not None and own.any():
                    gate = fades(sounding[own][0], heard.shape[1])[inside]
                    sources[mic, part] = (track - bleed) * gate * self.seating.gains[mic]
                bleed *= np.float32(self.settings.strength)
                clean[mic, part] -= bleed
                self._energies[:, mic] += [
                    np.einsum("t,t", x, x, dtype=float) for x in (track, bleed)
                ]
        if sources is not None:
            last = start + length == self.recording.length
            self._appraisal.add(sources[:, : None if last else -OVERLAP * rate], start)
        return piece.copy() if clean is None else clean

    def blocks(self, given: Iterable[Floats] | None = None) -> Iterator[Floats]:
        """`given` may be the recording's blocks in a higher precision, which is kept."""
        rate, length, count = self.recording.rate, self.recording.length, len(self._spans)
        seconds = min(LONGEST_PIECE, ALL_CHANNELS / count, PIECE_VALUES / (count * rate))
        size, overlap = round(max(seconds, SHORTEST_PIECE) * rate), OVERLAP * rate
        pieces = overlapping(given or self.recording.blocks(), length, size, overlap)
        return crossfaded(((at, self._clean(at, piece)) for at, piece in pieces), length, overlap)

    def turns(self) -> list[Turn]:
        """Source n is the owner of channel n."""
        return self._appraisal.turns(self.recording.length)

    def removed_db(self) -> list[float | None]:
        """The level of what was taken from each channel, relative to the channel."""
        return [
            round(10 * float(np.log10(removed / whole)), 1) if removed else None
            for whole, removed in self._energies.T
        ]
