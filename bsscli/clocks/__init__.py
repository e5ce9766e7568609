"""Find, from the sound alone, how one recorder's clock runs against another's.

A lag is the time on the common clock less the time in a track's own file, in seconds.
"""
