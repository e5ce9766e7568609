"""Seeded damage for the restoration benchmarks."""

import numpy as np


def add_clicks(clean, rate, level, milliseconds, per_second, random):
    """Bursts of noise or damped ringing, of up to the given length and share of the peak."""
    damaged = clean.copy()
    for start in random.integers(0, len(clean) - rate // 50, round(per_second * len(clean) / rate)):
        size = max(round(random.uniform(0.3, 1) * milliseconds * rate / 1000), 1)
        noise, phase = random.standard_normal(size), np.arange(size) * random.uniform(0.3, 2.5)
        decay = np.exp(-4 * np.arange(size) / size)
        shape = (noise, noise * decay, np.cos(phase) * decay)[random.integers(3)]
        height = level * random.uniform(0.5, 1) * random.choice([-1, 1]) * abs(clean).max()
        damaged[start : start + size] += height * shape / abs(shape).max()
    return damaged


def add_tones(clean, rate, level, milliseconds, per_second, random, sweep=0):
    """Faded tones from 200 Hz to 7 kHz, whose frequency rises by the share `sweep`."""
    damaged, size = clean.copy(), round(milliseconds * rate / 1000)
    time = np.arange(size) / rate
    fade = np.minimum(np.minimum(time, time[::-1]) / 0.003, 1)
    for start in random.integers(
        0, len(clean) - size, max(round(per_second * len(clean) / rate), 1)
    ):
        hz = random.uniform(200, min(7000, 0.45 * rate) / (1 + sweep))
        tone = np.sin(2 * np.pi * hz * time * (1 + sweep * time / time[-1] / 2))
        damaged[start : start + size] += level * abs(clean).max() * fade * tone
    return damaged


def add_crackle(clean, rate, snr, per_second, random):
    """Damped rings of log-normal height that come in showers, over hiss 20 dB below them."""
    showers = np.repeat(random.lognormal(0, 1, len(clean) * 10 // rate + 1), rate // 10 + 1)
    chances = showers[: len(clean) - rate // 100]
    noise, time = np.zeros(len(clean)), np.arange(rate // 200) / rate
    count = round(per_second * len(clean) / rate)
    for start in random.choice(len(chances), count, p=chances / chances.sum()):
        hz = np.exp(random.uniform(np.log(1500), np.log(0.3 * rate)))
        ring = np.sin(2 * np.pi * hz * time + random.uniform(0, 2 * np.pi))
        ring *= np.exp(-hz * time / random.uniform(0.3, 1.2))
        noise[start : start + len(time)] += random.lognormal(0, 1.1) * ring
    noise += 0.1 * noise.std() * random.standard_normal(len(clean))
    return clean + noise * clean.std() / noise.std() * 10 ** (-snr / 20)


def pulse_trains(rate):
    """Clean sounds with an edge in every period: horns, and sawtooths with and without aliasing."""
    time, random = np.arange(2 * rate) / rate, np.random.default_rng(0)
    notes = np.interp(time % 0.5, (0, 0.01, 0.42, 0.45), (0, 1, 1, 0))
    for hz in 36.7, 55, 110, 196, 349, 784:
        turns = np.cumsum(hz * (1 + 0.006 * np.sin(11 * np.pi * time))) / rate
        partials = range(1, int(0.45 * rate / hz))
        horn = sum(np.cos(2 * np.pi * k * turns) * np.exp(-k * hz / 4000) for k in partials)
        smooth = sum(np.sin(2 * np.pi * k * turns) / k for k in partials)
        for wave in horn, smooth, turns % 1 - 0.5:
            yield 0.5 * notes * wave / abs(wave).max() + 3e-4 * random.standard_normal(len(time))
