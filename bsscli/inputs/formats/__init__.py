"""Audio file formats: where the audio lies, who decodes it, and what goes with it."""
