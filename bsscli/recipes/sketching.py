"""Choose the cue that suits a recording, or use what is known of its sources."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.levels import normalised
from bsscli.dsp.spectra import shares
from bsscli.dsp.stft import Stft
from bsscli.kernels.assignment import best_columns
from bsscli.recipes.task import Task
from bsscli.settings.separate_settings import GROUPINGS, MOST_VOICES
from bsscli.spectral.nmf import factorise
from bsscli.spectral.sketches.dictionaries import learn_dictionary, sketch_from_dictionaries
from bsscli.spectral.sketches.melodies import character, sketch_melodies
from bsscli.spectral.sketches.pitch_tracks import track_pitches
from bsscli.spectral.timbres import Knowledge, Timbres

NOTE_STARTS, NOTE_ITERATIONS = 3, 50
# Shares of the energy. Single notes leave 0.1 to 0.2 unexplained at one component each. Pitch
# tracks explain over 0.7 of chamber music, and at most 0.62 of bands and of speech.
NOTES_MISFIT, PITCHED_NOTES_MISFIT, PITCHED, MELODIC = 0.2, 0.28, 0.58, 0.66
MELODIC_ALONE, UNKNOWN_NOTES = 0.62, 0.06
COARSEST_HZ = 25  # between bins; beyond it, any comb fits any spectrum


class Sketch(NamedTuple):
    magnitudes: Floats
    knowledge: Knowledge  # for the next segment


def magnitudes_of(audio: Floats, stft: Stft) -> Floats:
    """(frame, bin), of all channels together."""
    power = sum(abs(stft.by_frame(channel)) ** 2 for channel in audio)
    magnitudes: Floats = np.sqrt(power / np.float32(len(audio)))
    return magnitudes


def timbres_of(task: Task, sources: list[Floats]) -> Timbres:
    """From the magnitudes of each source alone."""
    dictionaries = [learn_dictionary(source, task.bin_hz, task.random) for source in sources]
    tracks = [track_pitches(source, task.bin_hz, 1) for source in sources]
    characters = [
        character(source, track.hz[0], task.bin_hz)
        for source, track in zip(sources, tracks, strict=True)
    ]
    melodic = np.array([track.explained > MELODIC_ALONE for track in tracks])
    return Timbres(np.array(dictionaries), melodic, np.array(characters))


def _notes(
    task: Task, magnitudes: Floats, sources: int, starts: int = NOTE_STARTS
) -> tuple[Floats, float]:
    """One component for each source, and the share of the energy that they miss."""
    fits = [factorise(magnitudes, sources, NOTE_ITERATIONS, task.random) for _ in range(starts)]
    misfits = [
        float(((fit.model() - magnitudes) ** 2).sum() / (magnitudes**2).sum()) for fit in fits
    ]
    activations, spectra = fits[int(np.argmin(misfits))]
    return activations.T[:, :, None] * spectra[:, None], min(misfits)


def _positions(task: Task) -> tuple[Floats, bool]:
    """Spatial clustering, and whether it seems to have worked."""
    from bsscli.recipes.clustering import START_ITERATIONS, cluster
    from bsscli.spatial.overlaps import Overlaps

    quiet = replace(task, journal=Journal())
    clusters = cluster(quiet, "", START_ITERATIONS, 0)
    stems = clusters.stems(clusters.loudest_channels())
    return abs(task.stft.by_frame(stems)), not Overlaps.of(stems, task.rate).poor


def _blind(task: Task, magnitudes: Floats, sources: int, grouping: str) -> tuple[Floats, str]:
    auto = grouping == "auto"
    if grouping == "position" and len(task.audio) < 2:
        raise BssError("--grouping position needs two independent channels. Try --grouping auto.")
    if grouping == "position" or (auto and len(task.audio) > 1 and sources == task.sources > 1):
        sketch, worked = _positions(task)
        if worked or not auto:
            return sketch, "position"
    if auto or grouping == "melodies":
        tracks = track_pitches(magnitudes, task.bin_hz, min(sources, MOST_VOICES))
    if auto:
        misfit = _notes(task, magnitudes[:: len(magnitudes) // 300 + 1], sources, 1)[1]
        if misfit < (PITCHED_NOTES_MISFIT if tracks.explained > PITCHED else NOTES_MISFIT):
            grouping = "notes"
        elif tracks.explained > MELODIC + 0.01 * (sources - 2) and sources <= MOST_VOICES:
            grouping = "melodies" if task.bin_hz < COARSEST_HZ else grouping
    if grouping == "notes":
        return _notes(task, magnitudes, sources)[0], grouping
    if grouping == "melodies":
        return sketch_melodies(magnitudes, task.bin_hz, tracks.hz), grouping
    from bsscli.spectral.sketches.layers import sketch_layers

    return sketch_layers(
        magnitudes, task.bin_hz, task.rate / task.stft.hop, sources, task.random
    ), "layers"


def _informed(task: Task, magnitudes: Floats, timbres: Timbres) -> Floats:
    known, rest = sketch_from_dictionaries(
        magnitudes, timbres.dictionaries, task.sources, task.random
    )
    if rest is not None:
        if (others := task.sources - len(known)) == 1:
            return np.concatenate([known, rest[None]])
        left = shares(np.array([known.sum(axis=0), rest]))[1] * magnitudes
        return np.concatenate([known, _blind(task, left, others, "auto")[0]])
    misfit = ((known.sum(axis=0) - magnitudes) ** 2).sum() / (magnitudes**2).sum()
    trackable = 1 < task.sources <= MOST_VOICES and task.bin_hz < COARSEST_HZ
    if trackable and timbres.melodic.all() and misfit > UNKNOWN_NOTES:
        # Pitch tracks find notes that no example holds. The examples then only name the voices.
        tracks = track_pitches(magnitudes, task.bin_hz, task.sources)
        if tracks.explained > MELODIC:
            voices = sketch_melodies(magnitudes, task.bin_hz, tracks.hz)
            heard = shares(voices**2) * magnitudes
            found = np.array(
                [character(*voice, task.bin_hz) for voice in zip(heard, tracks.hz, strict=True)]
            )
            return voices[best_columns(timbres.characters @ found.T)]
    return known


def sketch(task: Task, magnitudes: Floats, known: Knowledge | None) -> Sketch:
    if task.examples and not known:
        alone = [magnitudes_of(normalised(each), task.stft) for each in task.examples]
        known = Knowledge("examples", timbres_of(task, alone))
    if known and known.timbres and known.grouping == "examples":
        return Sketch(_informed(task, magnitudes, known.timbres), known)
    asked = known.grouping if known else task.settings.grouping
    sketched, grouping = _blind(task, magnitudes, task.sources, asked)
    if asked == "auto":
        task.journal.notice(f"chose --grouping {grouping}: {GROUPINGS[grouping]}.")
    return Sketch(sketched, Knowledge(grouping))
