"""What is done to one segment, as lists of stages."""
