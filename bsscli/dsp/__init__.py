"""Signal processing that belongs to no one method."""
