"""What everything else stands on: array types, errors, the journal and threads."""
