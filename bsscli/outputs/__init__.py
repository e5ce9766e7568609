"""Files out: audio, logs and reports, staged under hidden names until they are whole."""
