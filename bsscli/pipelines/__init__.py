"""One for each command: survey a recording, plan, and work through it piece by piece."""
