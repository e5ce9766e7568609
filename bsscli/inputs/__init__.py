"""Files in: audio becomes blocks of float32 (channel, sample); also arrays, labels and models."""
