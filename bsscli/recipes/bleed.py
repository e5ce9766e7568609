"""What each close microphone hears of the sources at the others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Flags, Floats
from bsscli.base.journal import run_unlogged
from bsscli.base.sizes import fast_size
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.levels import power_level
from bsscli.dsp.rates import resampled
from bsscli.dsp.smoothing import block_means, interpolated, running_mean, widened
from bsscli.dsp.stft import Stft, stft_near
from bsscli.dsp.wideband import narrowed, speech_rate
from bsscli.recipes.refinement import LAST_LEAK, variances_of
from bsscli.recipes.wiener_stage import NOISE_MARGIN, WINDOW_SECONDS
from bsscli.spatial.activity import FADE_FRAMES, LEAST_PRIOR, active, frame_shares
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import inverse, traces, transformed
from bsscli.spatial.demixing import identity_filters, steering_vectors, update_filters
from bsscli.spatial.full_rank import FullRank, smoothed_power
from bsscli.spatial.nearness import Seating
from bsscli.spatial.noise_floor import excess, noise_covariance
from bsscli.spatial.places import above_noise, listening_frames, telling_bins
from bsscli.spatial.upper_bleed import upper_bleed
from bsscli.spatial.whitening import analyse

WINDOWS_PER_CHANNEL = 10  # the fewest from which to learn
USUAL_BLEED = 0.06  # of a source's power at its own microphone; only a start
MIXTURE_STEPS = (3, 1)
WIENER_STEPS = 4
SWEEPS = 2
SILENT_PRIOR = np.float32(0.01)  # so that a faint voice under a loud one keeps its clearest bins
# A bin's power over the other tracks', and such bins' share of a frame. Noise reaches 0.36.
LEADING, OWN_SHARE = 4, 0.5
CROWDED_SHARE = 0.6  # of the time in which anything sounds
TONE_SPREAD, FEWEST_FRAMES = 1.6, 100  # the power of room tone alone varies by less
LINEAR_WINDOW_SECONDS = 0.512
FILTER_COST = 400  # the weight of a made-up frame, against 1 for a real one


class Bleed(NamedTuple):
    audio: Floats  # (microphone, sample)
    sounding: Flags  # (source, step), in even steps that span the audio


def _long_window(audio: Floats, window: float) -> int:
    return fast_size(min(window, audio.shape[1] / (WINDOWS_PER_CHANNEL * len(audio))))


def _leading(audio: Floats, rate: int, owns: Flags) -> Flags:
    """(source, frame): most of a track's power is where it is much the loudest.

    Counting bins would overlook a bass, which has few.
    """
    stft = listening_frames(rate)
    power = abs(stft.by_frame(audio)) ** 2
    whole, reach = power.sum(axis=2), round(0.1 * rate / stft.hop)
    flags = np.empty((len(owns), power.shape[1]), bool)
    for source, own in enumerate(owns):
        mine, level = power[own].max(axis=0), running_mean(whole[own].max(axis=0), reach)
        ahead = mine > LEADING * power[~own].max(axis=0, initial=0)
        flags[source] = running_mean((mine * ahead).sum(axis=1), reach) > OWN_SHARE * level
    return flags


def _turn_guide(audio: Floats, rate: int, owns: Flags) -> tuple[Floats, Flags]:
    """Each source at its own microphone, through short windows, and when it sounds."""
    stft = listening_frames(rate)
    data, frame_rate = analyse(audio, stft), rate / stft.hop
    noise = noise_covariance(data.rows, rate / stft.window, frame_rate)
    near = np.where(owns, 1, USUAL_BLEED)[None, :, :, None] * np.eye(len(audio), dtype=complex)
    shapes = np.concatenate([transformed(near, inverse(data.colouring)), noise[:, None]], axis=1)
    telling = telling_bins(rate, len(audio))
    few = np.ascontiguousarray(data.rows[telling])
    weights = above_noise(excess(few, noise[telling]))
    for steps in MIXTURE_STEPS:
        shapes[:, -1] = noise
        shares = frame_shares(few, shapes[telling], weights)[:-1]
        sounding = active(shares, frame_rate)
        priors = sounding * (running_mean(shares, 1) + LEAST_PRIOR) + SILENT_PRIOR
        priors = np.vstack([priors, np.maximum(1 - shares.sum(axis=0), LEAST_PRIOR)])
        mixture = AngularMixture(data.rows, priors[:, None].copy(), shapes)
        run_unlogged(mixture.iterate(), steps)
        shapes = mixture.shapes.copy()
    return FullRank.of_clusters(data, mixture).stems(owns.argmax(axis=1)), sounding


def _bleed_of_turns(audio: Floats, rate: int, owns: Flags, first: Floats) -> Floats:
    """By a Wiener filter through a long window, in which room tone is one more source."""
    window = _long_window(audio, WINDOW_SECONDS * rate)
    stft = Stft(window, window // 3)
    data = analyse(audio, stft)
    noise = NOISE_MARGIN * noise_covariance(data.rows, rate / stft.window, rate / stft.hop)
    variances = np.empty((len(first) + 1, data.bins, data.frames), np.float32)
    variances[:-1] = smoothed_power(first, stft)
    variances[-1] = 2 * traces(transformed(noise[:, None], data.colouring)) / len(audio)
    model = FullRank.of_variances(data, variances)
    model.covariances[:, -1], variances[-1] = noise, 1
    model = replace(model, steps=WIENER_STEPS, uses_up_data=True)
    bleed = np.zeros_like(audio)
    for mic, own in enumerate(owns.T):
        if others := np.flatnonzero(~own).tolist():
            bleed[mic] = model.stems(np.full(len(first), mic), [others])[0]
    return bleed


def _bleed_of_ensemble(audio: Floats, rate: int, owns: Flags) -> Floats:
    """By linear filters through ever longer windows, each guided by the tracks so far.

    Parts in unison predict each other, as bleed does. Against that, every filter also hears each
    other microphone alone, in frames that are made up, and so prefers to leave it out.
    """
    count, longest = len(audio), _long_window(audio, LINEAR_WINDOW_SECONDS * rate)
    foreign = ~(owns.T @ owns | np.eye(count, dtype=bool))
    bleed = np.zeros_like(audio)
    for stft in (stft_near(longest / part) for part in (4, 2, 1)):
        data = analyse(audio, stft)
        alone, level = inverse(data.colouring), (abs(data.colouring) ** 2).sum(axis=2).T
        made_up = np.stack([alone.real, alone.imag], axis=2, dtype=np.float32)
        costs = FILTER_COST * (1 - np.eye(count))[:, None] / level[:, :, None]
        weights = variances_of(audio - bleed, stft, LAST_LEAK)
        weights = np.concatenate([np.reciprocal(weights), costs], axis=2, dtype=np.float32)
        taught = replace(data, rows=np.concatenate([data.rows, made_up], axis=3))
        filters = identity_filters(data)
        update_filters(taught, filters, weights, np.arange(data.bins), SWEEPS, weights)
        del taught, weights
        rows = (steering_vectors(data, filters) * foreign) @ filters.demixing
        bleed = data.resynthesise(data.filtered(rows))
    return bleed


def _narrow_bleed(audio: Floats, rate: int, owns: Flags) -> Bleed:
    leading = _leading(audio, rate, owns)
    playing = widened(leading, 2, 2).sum(axis=0)
    if (playing > 1).sum() > CROWDED_SHARE * (playing > 0).sum():
        return Bleed(_bleed_of_ensemble(audio, rate, owns), np.ones_like(leading))
    first, sounding = _turn_guide(audio, rate, owns)
    present = sounding.any(axis=1)
    if not present.any():
        return Bleed(np.zeros_like(audio), sounding)
    return Bleed(_bleed_of_turns(audio, rate, owns[present], first[present]), sounding)


def fades(flags: Flags, length: int) -> Floats:
    """Gains between 0 and 1 at every sample, from flags in even steps that span them."""
    step = length / len(flags)
    return interpolated(running_mean(flags.astype(np.float32), FADE_FRAMES), step, step / 2, length)


def _hears_others(track: Floats, others_alone: Flags) -> bool:
    """Tracks from different rooms do not, and an estimate of their bleed would only do harm."""
    size = -(-len(track) // len(others_alone))
    power = block_means(track**2, size)
    chosen = power[others_alone[np.arange(len(power)) * size * len(others_alone) // len(track)]]
    if chosen.size < FEWEST_FRAMES:
        return True
    return bool(np.quantile(chosen, 0.9) > TONE_SPREAD * np.quantile(chosen, 0.1))


def find_bleed(audio: Floats, rate: int, seating: Seating) -> Bleed:
    """Exactly zero in a track wherever no other source sounds."""
    owns, length, low_rate = seating.owns, audio.shape[1], speech_rate(rate)
    narrow = narrowed(audio, rate) * seating.gains[:, None]
    narrow -= narrow.mean(axis=1, keepdims=True)
    level = power_level(narrow)
    if not level or owns.all():
        return Bleed(np.zeros_like(audio), np.full((len(owns), 1), bool(level)))
    narrow /= level
    bleed, sounding = _narrow_bleed(narrow, low_rate, owns)
    others, gains = ~owns.T @ sounding, seating.gains / level
    for mic, alone in enumerate(others & ~(owns.T @ sounding)):
        others[mic] &= _hears_others(narrow[mic], alone)
    bleed /= gains[:, None]
    if rate > low_rate:
        bleed = resampled(bleed, low_rate, rate, length)
        bleed += upper_bleed(audio - bleed, rate, gains, owns, sounding)
    each_in_parallel(
        lambda mic: np.multiply(bleed[mic], fades(others[mic], length), bleed[mic]),
        range(len(bleed)),
    )
    return Bleed(bleed, sounding)
