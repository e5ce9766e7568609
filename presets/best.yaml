# Several microphones: five starts and eight rounds, when time does not matter.
starts: 5
rounds: 8
