"""Audio files as recorders, phones and taggers make them."""

import struct
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
from signals import RATE

from bsscli.inputs.audio_file import AudioFile

TIMECODE = 5_000_000_123  # samples; more than 32 bits
IXML = f"""<?xml version="1.0"?><BWFXML><SCENE>12Å</SCENE><SPEED>
<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>{TIMECODE >> 32}</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>
<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>{TIMECODE % 2**32}</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>
</SPEED><TRACK_LIST><TRACK_COUNT>2</TRACK_COUNT>
<TRACK><INTERLEAVE_INDEX>1</INTERLEAVE_INDEX><NAME>Boom</NAME></TRACK>
<TRACK><INTERLEAVE_INDEX>2</INTERLEAVE_INDEX><NAME>Lav</NAME></TRACK></TRACK_LIST>
<SYNC_POINT_LIST><SYNC_POINT><SYNC_POINT_TYPE>RELATIVE</SYNC_POINT_TYPE>
<SYNC_POINT_LOW>12000</SYNC_POINT_LOW><SYNC_POINT_HIGH>0</SYNC_POINT_HIGH></SYNC_POINT>
</SYNC_POINT_LIST></BWFXML>""".encode()


def tones(channels=2, seconds=2.0):
    """Channel n holds 30 (n + 1) Hz, which is low enough for a subwoofer's."""
    time = np.arange(round(seconds * RATE)) / RATE
    return (0.3 * np.sin(2 * np.pi * 30 * np.arange(1, channels + 1)[:, None] * time)).astype("f4")


def decoded(path, start=0):
    with ExitStack() as stack:
        return np.concatenate(list(AudioFile(str(path), stack).blocks(5000, start, None)), axis=1)


def metadata_of(path):
    with ExitStack() as stack:
        return AudioFile(str(path), stack).metadata


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def wave(path, audio, before=b"", after=b"", mask=None, size=None, rate=RATE):
    """16-bit. `size` is what the header says of the audio."""
    channels, samples = len(audio), np.rint(audio.T * 32767).astype("<i2").tobytes()
    shape = struct.pack("<HIIHH", channels, rate, 2 * channels * rate, 2 * channels, 16)
    guid = bytes.fromhex("0100000000001000800000aa00389b71")
    fmt = b"\1\0" + shape
    if mask is not None:
        fmt = b"\xfe\xff" + shape + struct.pack("<HHI", 22, 16, mask) + guid
    data = b"data" + struct.pack("<I", len(samples) if size is None else size) + samples
    body = b"WAVE" + chunk(b"fmt ", fmt) + before + data + after
    Path(path).write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def field_recording(path, audio, mask=None, timecode=TIMECODE):
    """With a cue at 0.25 s, and a region from 0.4 to 1 s."""
    bext = b"Scene 12".ljust(338, b"\0") + struct.pack("<QH", timecode, 2) + bytes(254)
    points = [struct.pack("<II4s8xI", n, at, b"data", at) for n, at in ((7, 4000), (9, 6400))]
    texts = chunk(b"labl", b"\7\0\0\0slate\0") + chunk(b"labl", "\t\0\0\0été\0".encode())
    texts += chunk(b"ltxt", struct.pack("<II4s8x", 9, 9600, b"rgn "))
    info = chunk(b"INAM", b"Take7\0") + chunk(b"IART", b"Ren\xe9e\0") + chunk(b"ISFT", b"Rec\0")
    before = chunk(b"bext", bext + b"A=PCM\r\n") + chunk(b"iXML", IXML)
    after = chunk(b"cue ", b"\2\0\0\0" + b"".join(points)) + chunk(b"LIST", b"adtl" + texts)
    return wave(path, audio, before, after + chunk(b"LIST", b"INFO" + info), mask)


def chunks_in(path):
    """Of a WAV file, which must be well formed. Lists go by their kind."""
    content, found, position = Path(path).read_bytes(), {}, 12
    assert struct.unpack_from("<I", content, 4)[0] == len(content) - 8
    while position < len(content):
        name, size = struct.unpack_from("<4sI", content, position)
        body = content[position + 8 : position + 8 + size]
        found[body[:4] if name == b"LIST" else name] = body
        position += 8 + size + size % 2
    assert position == len(content)
    return found


def timecode_in(path):
    return struct.unpack_from("<Q", chunks_in(path)[b"bext"], 338)[0]


def encoded(path, audio, codec, layout="stereo", video=0, tracks=1, gap=0, tags=(), **options):
    """Through FFmpeg. `video` and `gap`, which comes after one second, are in seconds."""
    with av.open(path, "w", container_options=options) as container:
        container.metadata.update(tags)
        film = container.add_stream("mpeg4", 25, width=32, height=32) if video else None
        sounds = [container.add_stream(codec, RATE, layout=layout) for _ in range(tracks)]
        for sound in sounds:
            sound.codec_context.bit_rate = 96000
        for index in range(round(25 * video)):
            picture = av.VideoFrame.from_ndarray(np.full((32, 32, 3), index, np.uint8), "rgb24")
            container.mux(film.encode(picture))
        for sound in sounds:
            frame = av.AudioFrame.from_ndarray(audio.T.reshape(1, -1).copy(), "flt", layout)
            frame.sample_rate, frame.pts = RATE, 0
            for packet in [*sound.encode(frame), *sound.encode()]:
                if gap and packet.pts >= RATE:
                    packet.pts = packet.dts = packet.pts + round(gap * RATE)
                container.mux(packet)
        container.mux(film.encode() if film else [])
    return path


def probed(path):
    """What FFmpeg makes of a file: its tags, its speakers, and its chapters."""
    with av.open(str(path)) as container:
        layout = container.streams.audio[0].codec_context.layout
        chapters = [
            (round(float(each["start"] * each["time_base"]), 3), each["metadata"].get("title"))
            for each in container.chapters()
        ]
        tags = {key.lower(): value for key, value in container.metadata.items()}
        return tags, " ".join(channel.name for channel in layout.channels), chapters
