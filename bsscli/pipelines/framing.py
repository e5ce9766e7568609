"""Settle the convention of some magnitude spectrograms: what was said of them, and what fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, SettingsError
from bsscli.base.journal import Journal
from bsscli.base.sizes import SHORTEST_WINDOW
from bsscli.inputs.magnitudes import Magnitudes
from bsscli.inputs.recording import Recording
from bsscli.inputs.resampled import at_rate
from bsscli.phase.conventions import Convention
from bsscli.phase.recognition import Recogniser
from bsscli.settings.declaration import Values, flag
from bsscli.settings.kinds import Span
from bsscli.settings.phase_settings import InvertSettings, RefineSettings
from bsscli.settings.request import frame_sizes


def _stated(settings: RefineSettings) -> set[str]:
    return {name for name in Convention._fields if getattr(settings, name)}


def _flags(convention: Convention, usual: Convention, always: set[str]) -> str:
    fields = zip(Convention._fields, convention, usual, strict=True)
    return " ".join(
        f"{flag(n)} {value}" for n, value, other in fields if value != other or n in always
    )


def stated_convention(
    array: Magnitudes, settings: RefineSettings | InvertSettings, rate: int
) -> Convention:
    """As the settings say, or else as librosa does it, with the window that the bins imply."""
    if array.bins <= SHORTEST_WINDOW // 2:
        raise BssError(
            f"{array.name}: expected at least {SHORTEST_WINDOW // 2 + 1} bins, found {array.shape}."
        )
    rate, implied = settings.rate or rate, Span(2 * (array.bins - 1))
    window, hop = frame_sizes(settings.window or implied, settings.hop, rate)
    if window // 2 + 1 != array.bins or (not settings.window and array.bins.bit_count() == 1):
        raise _wrong_bins(array, window if settings.window else None)
    length = settings.win_length.samples(rate) if settings.win_length else window
    if not 2 <= length <= window:
        raise SettingsError(f"--win-length must be 2 to {window} samples, not {length}.")
    shape, padding = settings.window_shape or "hann", settings.padding or "zeros"
    return Convention(
        rate,
        window,
        hop if settings.hop else max(length // 4, 1),
        shape,
        length,
        padding,
        settings.power or 1,
    )


def _wrong_bins(array: Magnitudes, window: int | None) -> BssError:
    if (array.frames - 1).bit_count() == 1 or window == 2 * (array.frames - 1):
        remedy = "Transpose it."
    elif array.bins.bit_count() == 1:
        remedy = "Mel bands will not do; if a bin was cut off, put it back."
    else:
        remedy = "Leave out --window."
    expected = f"{window // 2 + 1} bins for window {window}" if window else "n_fft / 2 + 1 bins"
    return BssError(f"{array.name}: expected {expected}, found shape {array.shape}. {remedy}")


def check_invertible(convention: Convention) -> None:
    frame_sizes(Span(convention.window), Span(convention.hop), convention.rate)
    if convention.stft.leaves_holes:
        raise BssError(
            f"a {convention.window_shape} window of {convention.win_length} samples at a hop of "
            f"{convention.hop} all but misses some samples. Make the arrays with a shorter hop."
        )


def with_convention(settings: RefineSettings, convention: Convention) -> RefineSettings:
    lengths = {name: Span(getattr(convention, name)) for name in ("window", "hop", "win_length")}
    values: Values = convention._asdict() | lengths
    return replace(settings, **values)


def _recogniser(
    arrays: Sequence[Magnitudes], recording: Recording, length: int, heard: list[int]
) -> Recogniser:
    """On the mean of the heard channels if any array is mono, or else on the loudest of them."""
    if any(array.channels == 1 for array in arrays):
        rows = heard
    else:
        middle = arrays[0].read(arrays[0].frames // 2, 1)
        rows = [max(heard, key=lambda row: middle[row].sum())]

    def read(frame: int) -> Floats:
        frames = (array.read(frame, 1)[:, 0] for array in arrays)
        return np.array([(each[rows] if len(each) > 1 else each).mean(axis=0) for each in frames])

    def listen(rate: int) -> Iterator[Floats]:
        blocks = at_rate(recording, length, rate).blocks()
        return (block[rows].mean(axis=0, keepdims=True) for block in blocks)

    return Recogniser(read, arrays[0].frames, listen, recording.rate, length)


def fitting_convention(
    arrays: Sequence[Magnitudes],
    recording: Recording,
    length: int,
    heard: list[int],
    settings: RefineSettings,
    journal: Journal,
) -> Convention:
    """A convention is only ever used or hinted at if the arrays match the mix under it."""
    first, channels, stated = arrays[0], len(recording.numbers), _stated(settings)
    for array in arrays:
        array.check_like(first, channels)
    start = stated_convention(first, settings, recording.rate)
    if not (found := _recogniser(arrays, recording, length, heard).convention(start, stated)):
        raise _unrecognised(first, length / recording.rate)
    usual = Convention.librosa(recording.rate, found.window, found.window // 4)
    flags = _flags(found, usual, {"window", "hop"})
    if wrong := [name for name in sorted(stated) if getattr(found, name) != getattr(start, name)]:
        raise BssError(
            f"{first.name}: it does not match the mix with {flag(wrong[0])} "
            f"{getattr(start, wrong[0])}, but does with {flags}."
        )
    try:
        check_invertible(found)
    except SettingsError as error:
        raise BssError(f"{first.name}: it was made with {flags}, but {error}") from None
    if found != start:
        journal.notice(f"the arrays match the mix with {flags}; using that.")
    return found


def _unrecognised(array: Magnitudes, seconds: float) -> BssError:
    cause = (
        f"Is it of the same {seconds:.2f} s, and are they plain magnitudes? If it was resampled "
        "(librosa.load gives 22050 Hz) or is only a rough estimate, give its own --rate and --hop."
    )
    if (array.frames - 1).bit_count() == 1 and (array.bins - 1).bit_count() != 1:
        cause = "Transpose it."
    return BssError(f"{array.name}: no usual rate, hop or window makes it match the mix. {cause}")
