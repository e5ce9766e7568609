# Several microphones: six starts and eight rounds, when time does not matter.
starts: 6
rounds: 8
