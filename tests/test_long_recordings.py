import tracemalloc

import numpy as np
import pytest
from signals import RATE, assert_sums, duet, outputs_of, room, save, snr, voices

import bsscli
from bsscli.dsp.evaluation import evaluate
from bsscli.dsp.segments import crossfaded, overlapping


def by_part(parts, **options):
    """Scores within the whole of those parts (source, channel, sample) in which all sound."""
    mix = np.concatenate(parts, axis=2).sum(axis=0)
    result = bsscli.separate(mix, RATE, **options)
    assert_sums(outputs_of(result), mix)
    pieces = np.split(result.stems[:, 0], np.cumsum([part.shape[2] for part in parts])[:-1], axis=1)
    pairs = [(part[:, 0], piece) for part, piece in zip(parts, pieces, strict=True)]
    return [
        evaluate(true, found, true.sum(axis=0)) for true, found in pairs if true.any(axis=1).all()
    ], result


@pytest.mark.parametrize("method", ["ilrma", "cacgmm"])
def test_sources_keep_their_stems_across_solos_and_silence(method):
    both = voices()
    first, second = both * [[[1]], [[0]]], both * [[[0]], [[1]]]
    parts = [both, both, *[first] * 3, both, 0 * both, 0 * both, *[second] * 3, both, both]
    tables, result = by_part([part.astype(np.float32) for part in parts], method=method, segment=12)
    assert len({tuple(table["estimate"]) for table in tables}) == 1
    assert min(table["sdr_improvement"].mean() for table in tables) > 9
    assert not any("moved" in notice for notice in result.notices)


@pytest.mark.parametrize("segment", [40, 9])  # the move falls within a segment, or between two
def test_filters_follow_a_move(segment):
    parts = [room(2, 2, 9, seed=1), room(2, 2, 18, seed=2)[:, ::-1]]
    tables, result = by_part(parts, segment=segment)
    assert min(table["sdr_improvement"].mean() for table in tables) > 12
    assert any(
        "moved at 9.0 s" in notice or "moved at 8.9 s" in notice for notice in result.notices
    )


def test_melodies_keep_their_stems():
    tables, _ = by_part([duet()[:, None]] * 5, segment=4)
    assert len({tuple(table["estimate"]) for table in tables}) == 1
    assert min(table["sdr_improvement"].mean() for table in tables) > 10


@pytest.mark.parametrize("length", [5, 100, 104, 105, 111, 209, 1000])
def test_pieces_join_exactly(length):
    audio = np.random.default_rng(0).standard_normal((2, length), np.float32)
    pieces = (
        (start, piece.copy())
        for start, piece in overlapping(np.array_split(audio, 3, 1), length, 100, 10, 4)
    )
    assert snr(audio, np.concatenate(list(crossfaded(pieces, length, 10)), axis=1)) > 200


def test_memory_does_not_grow_with_duration(bss, monkeypatch):
    monkeypatch.setattr("bsscli.pipelines.survey.STRETCH_SECONDS", 16)
    peaks = []
    for repeats in 1, 16, 64:
        save("long.wav", np.tile(room(2, 2, 2).sum(axis=0), repeats))
        tracemalloc.start()
        bss("separate", "long.wav", "--segment", 4, "--jobs", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]
