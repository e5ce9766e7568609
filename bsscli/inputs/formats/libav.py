"""Decode everything else with FFmpeg's libraries: MP3, M4A, and the sound of video files."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from bsscli.inputs.formats import speakers
from bsscli.inputs.formats.contents import Contents
from bsscli.inputs.formats.extent import ID3V1, Damaged, Extent, Unreadable, after_tags, id3_size

SLACK = 0.1  # seconds by which timestamps may differ from the audio
LONGEST_GAP = 600.0  # seconds; a longer one is a jump of the clock
FILLED = "filled the gaps in its sound with silence."
TRANSPORT_PACKETS = 188, 192, 204
MEASURED = "wav", "w64", "aiff", "caf"  # already, and their last packet may be short
BARE_FRAMES = "mp3", "aac"
# Of other containers FFmpeg estimates the duration.
STATE_DURATION = "matroska", "asf", "flv", "mxf", "wv", "ape", "tta", "tak", "caf", "mpc8"
_MP3_FRAMES = re.compile(
    rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})(.{4})", re.S
)


@contextmanager
def container_of(file: Extent, format: str | None = None) -> Iterator[InputContainer]:
    source = file.part()
    try:
        # A playlist must not lead to other files, or to the network.
        options = {"protocol_whitelist": "none"}
        container = av.open(source, "r", format, container_options=options)
    except (av.FFmpegError, ValueError) as error:
        if file.at(4, 4) == b"ftyp":
            raise Damaged("its index is missing, as when a recording was not ended") from None
        raise Unreadable(str(getattr(error, "strerror", error))) from None
    with container:
        try:
            yield container
        except av.FFmpegError as error:
            raise Damaged(str(error.strerror)) from None
    if source.failure:
        raise source.failure


def sound_of(container: InputContainer) -> av.AudioStream:
    """The first of those that are marked as the default, or else of all."""
    if not container.streams.audio:
        raise Unreadable("it has no sound")
    known = [stream for stream in container.streams.audio if stream.codec_context]
    if not known:
        raise Unreadable("its codec is not known")
    return max(known, key=lambda stream: bool(stream.disposition & stream.disposition.default))


def _samples(frame: av.AudioFrame, dtype: type) -> NDArray[Any]:
    """(sample, channel), with full scale at 1."""
    values: NDArray[Any] = frame.to_ndarray()
    values = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    if values.dtype.kind == "f":
        return values.astype(dtype, copy=False)
    scaled: NDArray[Any] = values.astype(dtype) * 2.0 ** (1 - 8 * values.itemsize)
    return scaled - 1 if values.dtype.kind == "u" else scaled


def _decoded(packet: av.Packet[Any], sound: av.AudioStream, bare: bool) -> list[Any]:
    try:
        return list(packet.decode())
    except av.FFmpegError:
        content = bytes(packet)
        if not bare or content.startswith(b"\xff"):
            raise
    # Bare frames may have anything after them, and where files were joined, tags between them.
    while content.startswith((b"ID3", b"TAG")) and len(content) > 10:
        content = content[ID3V1 if content.startswith(b"TAG") else id3_size(content) :]
    if not content.startswith(b"\xff"):
        raise _NotAudio
    return list(sound.codec_context.decode(av.Packet(content)))


class _NotAudio(Exception):
    pass


class AvDecoder:
    def __init__(self, contents: Contents) -> None:
        self._parts, self._remarks = contents.parts, contents.remarks
        if contents.raw:
            raise Damaged("its header was never completed")
        with container_of(self._parts[0]) as container:
            sound = sound_of(container)
            with closing(self._frames(container, self._parts[0])) as frames:
                if (first := next(frames, None)) is None:
                    raise Unreadable("it has no sound")
            if first.format.name.startswith("s64"):
                raise Unreadable("its samples are 64-bit integers")
            self.rate: int = first.sample_rate
            self.channels: int = len(first.layout.channels)
            self.format: str = container.format.name.split(",")[0].upper()
            self.subtype = self._subtype(sound.codec_context, first.format.name)
            self.speakers = speakers.named(channel.name for channel in first.layout.channels)
            if len(tracks := container.streams.audio) > 1:
                self._remarks.append(
                    f"it has {len(tracks)} sound tracks, of which only number "
                    f"{tracks.index(sound) + 1} is read. ffmpeg's -map 0:a:N extracts another."
                )

    @staticmethod
    def _subtype(context: av.AudioCodecContext, samples: str) -> str:
        """As libsndfile would name it."""
        if not context.codec.lossless:
            return str(context.codec.canonical_name).upper()
        bits = getattr(context, "bits_per_raw_sample", 0) or 32
        names = {"u8": "PCM_U8", "s16": "PCM_16", "flt": "FLOAT"}
        names["s32"] = "PCM_24" if bits <= 24 else "PCM_32"
        return names.get(samples.removesuffix("p"), "DOUBLE")

    @staticmethod
    def _check_end(container: InputContainer, file: Extent, reached: float, packets: int) -> None:
        sound, kind = sound_of(container), container.format.name.split(",")[0]
        stated = 0.0
        if kind == "mp3" and (count := _MP3_FRAMES.search(after_tags(file).at(0, 64))):
            frames, size = int.from_bytes(count[1]), int.from_bytes(count[2])
            # Some encoders count the frame that holds these numbers. The size then decides.
            if packets + (size <= file.size) < frames:
                raise Damaged(f"it holds {packets} of {frames} frames")
        elif kind == "mpegts" and all(file.size % size for size in TRANSPORT_PACKETS):
            raise Damaged("it ends within a packet")
        elif kind in ("mov", "avi") and sound.time_base:
            ticks = sound.frames if kind == "avi" else sound.duration
            stated = float((ticks or 0) * sound.time_base)
        elif kind in STATE_DURATION:
            stated = (container.duration or 0) / av.time_base
        if reached + SLACK < stated:
            raise Damaged(f"it holds {reached:.2f} of {stated:.2f} s")

    def _frames(self, container: InputContainer, file: Extent) -> Any:
        sound, kind = sound_of(container), container.format.name.split(",")[0]
        for stream in container.streams if kind not in STATE_DURATION else ():
            if stream is not sound:  # which saves reading the pictures
                stream.discard = stream.discard.all
        reached, packets, interrupted = 0.0, 0, False
        latest: dict[int, float] = {}
        for packet in container.demux():
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                time = float(ticks * packet.time_base)
                guess = time - latest.get(packet.stream_index, time)
                reached = max(
                    reached, time + (float((packet.duration or 0) * packet.time_base) or guess)
                )
                latest[packet.stream_index] = time
            if packet.stream is not sound:
                continue
            if packet.is_corrupt and kind not in MEASURED:
                raise Damaged("a part of the audio is incomplete")
            try:
                frames = _decoded(packet, sound, kind in BARE_FRAMES)
            except _NotAudio:
                interrupted = packets > 0
                continue
            if interrupted and packet.size:
                raise Damaged("something other than audio interrupts it")
            packets += bool(packet.size)
            yield from frames
        self._check_end(container, file, reached, packets)

    def _pieces(self, part: Extent, size: int, dtype: type) -> Iterator[NDArray[Any]]:
        """Where a recorder dropped some sound, silence keeps the rest in step with the picture."""
        with container_of(part) as container:
            due = None
            for frame in self._frames(container, part):
                if frame.sample_rate != self.rate or frame.layout.nb_channels != self.channels:
                    raise Damaged("its rate or channels change on the way")
                time = None if frame.pts is None else frame.time
                if due is not None and time is not None and SLACK < time - due < LONGEST_GAP:
                    if FILLED not in self._remarks:
                        self._remarks.append(FILLED)
                    gap = round((time - due) * self.rate)
                    for done in range(0, gap, size):
                        yield np.zeros((min(size, gap - done), self.channels), dtype)
                due = None if time is None else time + frame.samples / self.rate
                yield _samples(frame, dtype)

    def read(self, start: int, size: int, dtype: type) -> Iterator[NDArray[Any]]:
        """(sample, channel) blocks from sample `start`. Seeking would not be exact."""
        for part in self._parts:
            for piece in self._pieces(part, size, dtype):
                yield piece[max(start, 0) :]
                start -= len(piece)
