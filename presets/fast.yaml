# Several microphones: one start and one round of refinement.
iterations: 3
starts: 1
rounds: 1
