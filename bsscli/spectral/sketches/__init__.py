"""First estimates of whole sources from one channel, as magnitudes (source, frame, bin).

NMF finds components, not sources. Started from a sketch, each component has its source from the
outset. Every module here tells sources apart by one cue.
"""
