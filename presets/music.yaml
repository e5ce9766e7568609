# Instruments at several microphones: more starts and rounds, as partials swap easily.
starts: 5
rounds: 8
