import numpy as np
import pytest
from scipy.signal import resample_poly
from signals import RATE, assert_sums, gain, room, save

import bsscli
from bsscli.settings.methods import METHODS

IMAGES = room(2, 2, 3)


def silence(images, at):
    return np.insert(images, np.full(3 * RATE, at), 0, axis=2)


SPOILT = {
    "dead first channel": (
        lambda x: x[:, [0, 0, 1]] * np.float32([[0], [1], [1]]),
        "channel 1 is silent",
    ),
    "copy": (lambda x: x[:, [0, 0, 1]], "channel 2 is a copy"),
    "inverted copy": (lambda x: x[:, [0, 1, 0]] * np.float32([[1], [1], [-0.3]]), "inverted copy"),
    "silent start": (lambda x: silence(x, 0), "counted 2 sources"),
    "silent middle": (lambda x: silence(x, 20000), "counted 2 sources"),
    "silent end": (lambda x: silence(x, x.shape[2]), "counted 2 sources"),
    "faint": (lambda x: x * np.float32(1e-9), "counted 2 sources"),
    "huge": (lambda x: x * np.float32(32768), "counted 2 sources"),
}


@pytest.mark.parametrize("name", SPOILT)
def test_usual_quality(name):
    images = SPOILT[name][0](IMAGES)
    mix, level = images.sum(axis=0), images.std()
    result = bsscli.separate(mix, RATE)
    assert_sums(result.stems, mix)
    assert gain(images[:, 1] / level, result.stems[:, 1] / level, mix[1] / level) > 17
    assert SPOILT[name][1] in result.notices[0]


def test_offset():
    mix = IMAGES.sum(axis=0) + np.float32([[0.3], [-0.1]])
    stems = bsscli.separate(mix, RATE).stems
    assert_sums(stems, mix)
    assert gain(IMAGES[:, 0], stems[:, 0] - np.float32(0.15), IMAGES[:, 0].sum(axis=0)) > 17


def test_low_passed_at_192_khz():
    stems = bsscli.separate(
        resample_poly(IMAGES.sum(axis=0), 12, 1, axis=1), 192000, ref_mic=1
    ).stems
    assert (
        gain(IMAGES[:, 0], resample_poly(stems[:, 0], 1, 12, axis=1), IMAGES[:, 0].sum(axis=0)) > 12
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["silent", "impulse", "tones", "clipped", "brief"])
def test_degenerate_audio_keeps_the_promises(method, kind):
    time = np.arange(6000)
    mix = {
        "silent": np.zeros((2, 6000)),
        "impulse": np.array([time == 900, time == 4000]),
        "tones": np.sin([0.1 * time, 0.1 * time + 1]),
        "clipped": np.sign(IMAGES.sum(axis=0)[:, :6000]),
        "brief": IMAGES.sum(axis=0)[:, :1024],
    }[kind].astype(np.float32)
    assert_sums(bsscli.separate(mix, RATE, method=method).stems, mix)


def test_lacking_channels_names_a_method_that_works(bss):
    save("mix.wav", IMAGES.sum(axis=0)[[0, 0]])
    assert "Try --method nmf" in bss("separate", "mix.wav", "-m", "ilrma", status=1).err
    assert "chose nmf" in bss("separate", "mix.wav").err
