# Three or more talkers at once, at as many microphones: narrower bands.
bands: 32
