# Several microphones: one start, one round of refinement, and an early stop.
tolerance: 0.01
starts: 1
rounds: 1
