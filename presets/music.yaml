# Several microphones: more starts and rounds, as instruments swap partials easily.
starts: 3
rounds: 6
