"""The speaker of each channel, as its bit in WAV's channel mask."""

from collections.abc import Iterable, Sequence

from bsscli.inputs.formats.extent import Extent

Speakers = tuple[int, ...]  # empty if the file says that its channels have none

NAMES = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR".split()  # noqa: SIM905
# By the number of channels. Vorbis I, section 4.3.9, which Opus follows; RFC 9639, section 9.1.3.
_VORBIS = {
    3: "FL FC FR",
    4: "FL FR BL BR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}
_FLAC = {1: 0x4, 2: 0x3, 3: 0x7, 4: 0x33, 5: 0x607, 6: 0x60F, 7: 0x70F, 8: 0x63F}


def named(names: Iterable[str]) -> Speakers | None:
    found = list(names)
    known = set(found) <= set(NAMES) and 0 < len(set(found)) == len(found)
    return tuple(map(NAMES.index, found)) if known else None


def of_mask(mask: int, channels: int) -> Speakers:
    """Channels beyond the mask's bits have no speaker."""
    return tuple(bit for bit in range(len(NAMES)) if mask >> bit & 1)[:channels]


def as_mask(speakers: Sequence[int]) -> int:
    return sum(1 << bit for bit in speakers)


def of_flac(channels: int) -> Speakers:
    """What a FLAC file means unless a tag says otherwise."""
    return of_mask(_FLAC.get(channels, 0), channels)


def of_ogg(file: Extent, channels: int) -> Speakers | None:
    head = file.at(0, 512)
    mapping = head.partition(b"OpusHead")[2][10:11]
    surround = mapping in (b"", b"\1") and channels in _VORBIS
    return named(_VORBIS[channels].split()) if surround else None
