# Several microphones: one start and one round of refinement.
tolerance: 0.02
starts: 1
rounds: 1
