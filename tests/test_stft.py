import librosa
import numpy as np
import pytest

from bsscli.dsp.stft import Stft

SIZES = [(512, 128), (500, 125), (255, 64), (256, 128), (256, 50)]


@pytest.mark.parametrize(("window", "hop"), SIZES)
def test_frames_are_librosas(window, hop):
    audio = np.random.default_rng(0).standard_normal((2, 40000), np.float32)
    expected = librosa.stft(audio, n_fft=window, hop_length=hop)
    found = Stft(window, hop).forward(audio)
    np.testing.assert_allclose(found[..., : expected.shape[-1]], expected, atol=1e-4)
    np.testing.assert_array_equal(Stft(window, hop).by_frame(audio), found.swapaxes(1, 2))


@pytest.mark.parametrize(("window", "hop"), SIZES)
def test_inverts_at_any_length(window, hop):
    stft, random = Stft(window, hop), np.random.default_rng(0)
    for length in [1, 2, 40001, *range(window - 2, window + hop + 2, 3)]:
        audio = random.standard_normal((2, length), np.float32)
        np.testing.assert_allclose(stft.inverse(stft.forward(audio), length), audio, atol=1e-5)
