# For a speech recogniser: mono stems without the room's echo, and who speaks when.
ref-mic: 1
turns: true
dereverb: true
