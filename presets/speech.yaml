# Talkers at several microphones: narrower bands, and three windows.
bands: 32
windows: 3
