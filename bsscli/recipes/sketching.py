"""Choose the cue that suits a recording, or use what is known of its sources."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.levels import normalised
from bsscli.dsp.spectra import shares
from bsscli.dsp.stft import Stft, stft_near
from bsscli.kernels.assignment import best_columns
from bsscli.recipes.task import Task
from bsscli.settings.separate_settings import GROUPINGS, MOST_VOICES
from bsscli.spectral.sketches import evidence, notes
from bsscli.spectral.sketches.dictionaries import learn_dictionary, sketch_from_dictionaries
from bsscli.spectral.sketches.melodies import character, sketch_melodies
from bsscli.spectral.sketches.pitch_tracks import Tracks, track_pitches
from bsscli.spectral.sketches.pooling import joint_magnitudes
from bsscli.spectral.timbres import Knowledge, Timbres
lazy from bsscli.recipes.clustering import START_ITERATIONS, cluster
lazy from bsscli.spatial.overlaps import Overlaps
lazy from bsscli.spectral.sketches import layers

UNKNOWN_NOTES = 0.06  # of the energy; dictionaries that miss more do not hold the notes played

Phased = Callable[[Spectrogram], Spectrogram]  # from one channel to the sources in it


class Sketch(NamedTuple):
    magnitudes: Floats
    knowledge: Knowledge  # for the next segment
    phased: Phased | None = None


def magnitudes_of(audio: Floats, stft: Stft) -> Floats:
    """(frame, bin), of all channels together."""
    return joint_magnitudes(map(stft.by_frame, audio))


def _melodic(task: Task, magnitudes: Floats, tracks: Tracks) -> bool:
    return evidence.by_melodies(magnitudes, task.bin_hz, tracks) > evidence.MELODIES


def timbres_of(task: Task, sources: list[Floats]) -> Timbres:
    """From the magnitudes of each source alone."""
    dictionaries = [learn_dictionary(source, task.bin_hz, task.random) for source in sources]
    tracks = [track_pitches(source, task.bin_hz, 1) for source in sources]
    characters = [
        character(source, track.hz[0], task.bin_hz)
        for source, track in zip(sources, tracks, strict=True)
    ]
    melodic = np.array([_melodic(task, *each) for each in zip(sources, tracks, strict=True)])
    return Timbres(np.array(dictionaries), melodic, np.array(characters))


def _notes(task: Task, magnitudes: Floats) -> Sketch:
    sources = task.sources
    strokes = notes.find_strokes(magnitudes, task.rate / task.stft.hop, sources, task.random)
    if strokes is None:
        return Sketch(notes.sketch_notes(magnitudes, sources, task.random), Knowledge("notes"))
    replayed = notes.replay_magnitudes(magnitudes, strokes)

    def phased(channel: Spectrogram) -> Spectrogram:
        return notes.replay(channel, replayed, strokes)

    sizes = joint_magnitudes(phased(task.stft.by_frame(channel)) for channel in task.audio)
    return Sketch(sizes, Knowledge("notes"), phased)


def _layers(task: Task) -> Floats:
    stft = stft_near(layers.WINDOW_SECONDS * task.rate)
    spectra = stft.by_frame(task.audio)
    four = layers.four_layers(spectra, task.rate / stft.window)
    if stft != task.stft:
        stems = (stft.from_frames(mask * spectra, task.audio.shape[1]) for mask in shares(four**2))
        four = np.array([magnitudes_of(stem, task.stft) for stem in stems])
    return layers.regroup(four, task.sources, task.random)


def _positions(task: Task) -> tuple[Floats, bool]:
    """Spatial clustering, and whether it seems to have worked."""
    quiet = replace(task, journal=Journal())
    clusters = cluster(quiet, "", START_ITERATIONS, 0)
    stems = clusters.stems(clusters.loudest_channels())
    return abs(task.stft.by_frame(stems)), not Overlaps.of(stems, task.rate).poor


def _blind(task: Task, magnitudes: Floats, grouping: str) -> Sketch:
    """`auto` takes the first sketch that the recording bears out. Layers assume the least."""
    auto, sources, bin_hz = grouping == "auto", task.sources, task.bin_hz
    if grouping == "position" and len(task.audio) < 2:
        raise BssError("--grouping position needs two independent channels. Try --grouping auto.")
    if grouping == "position" or (auto and len(task.audio) > 1 and sources > 1):
        sketch, worked = _positions(task)
        if worked or not auto:
            return Sketch(sketch, Knowledge("position"))
    if grouping == "notes" or (
        auto and evidence.by_notes(magnitudes, bin_hz, sources, task.random) > evidence.NOTES
    ):
        return _notes(task, magnitudes)
    if grouping == "melodies" or (auto and sources <= MOST_VOICES):
        tracks = track_pitches(magnitudes, bin_hz, sources)
        if not auto or _melodic(task, magnitudes, tracks):
            return Sketch(sketch_melodies(magnitudes, bin_hz, tracks.hz), Knowledge("melodies"))
    return Sketch(_layers(task), Knowledge("layers"))


def _announce(task: Task, magnitudes: Floats, grouping: str) -> None:
    text = f"chose --grouping {grouping}: {GROUPINGS[grouping]}."
    if grouping == "layers" and len(task.audio) == 1:
        text += " Talkers cannot be separated from one channel."
        if evidence.of_music(magnitudes, task.bin_hz, task.rate / task.stft.hop) < evidence.MUSIC:
            text = (
                "this sounds like speech or noise, not music, and talkers cannot be separated from "
                "one channel: the stems will be parts of the sound, not voices. Record with two "
                "microphones or more. To remove a noise, give a sample of it with --example."
            )
    task.journal.notice(text)


def _informed(task: Task, magnitudes: Floats, timbres: Timbres) -> Floats:
    known, rest = sketch_from_dictionaries(
        magnitudes, task.rate / task.stft.hop, timbres.dictionaries, task.sources, task.random
    )
    if rest is not None:
        if (others := task.sources - len(known)) == 1:
            return np.concatenate([known, rest[None]])
        mask = shares(np.array([known.sum(axis=0), rest]))[1]
        audio = task.stft.from_frames(mask * task.stft.by_frame(task.audio), task.audio.shape[1])
        left = replace(task, audio=audio, settings=replace(task.settings, sources=others))
        return np.concatenate([known, _blind(left, mask * magnitudes, "auto").magnitudes])
    misfit = ((known.sum(axis=0) - magnitudes) ** 2).sum() / (magnitudes**2).sum()
    if 1 < task.sources <= MOST_VOICES and timbres.melodic.all() and misfit > UNKNOWN_NOTES:
        # Pitch tracks find notes that no example holds. The examples then only name the voices.
        tracks = track_pitches(magnitudes, task.bin_hz, task.sources)
        if _melodic(task, magnitudes, tracks):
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
    blind = _blind(task, magnitudes, asked)
    if asked == "auto":
        _announce(task, magnitudes, blind.knowledge.grouping)
    return blind
