# Several microphones: the cleanest stems, of any sound, when time does not matter.
windows: 6
rounds: 6
bands: 32
