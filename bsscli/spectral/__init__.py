"""Algorithms that tell sources apart by their spectra: the NMF family."""
