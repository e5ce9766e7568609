"""Algorithms that tell sources apart by how they reach the microphones."""
