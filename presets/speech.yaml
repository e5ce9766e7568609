# Talkers at several microphones: narrower bands, three windows, and more rounds.
bands: 32
windows: 3
rounds: 6
