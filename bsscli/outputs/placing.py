"""Where an output lies in its input, which decides the metadata that it inherits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bsscli.inputs.recording import FileRecording

if TYPE_CHECKING:
    from bsscli.inputs.synced import SyncedFiles


class Placed(NamedTuple):
    recording: "FileRecording | SyncedFiles"
    channels: Sequence[int] | None = None  # the rows of its blocks that are kept. Default: all.
    start: float = 0.0  # seconds into the recording at which the output starts; may be negative
    speed: float = 1.0  # seconds of the recording, at its stated rate, in a second of the output
    # Outputs with a common start all take the timecode of the first of these that has one.
    timeline: Sequence["Placed"] = ()

    @property
    def numbers(self) -> list[int]:
        """Of its channels in the input, from 1."""
        numbers = self.recording.numbers
        return list(numbers) if self.channels is None else [numbers[row] for row in self.channels]

    def microphone(self) -> str:
        """The channel at which it is heard, if it is just one of several."""
        several = sum(file.channels for file in self.recording.files) > 1
        return str(self.numbers[0]) if several and len(self.numbers) == 1 else ""
