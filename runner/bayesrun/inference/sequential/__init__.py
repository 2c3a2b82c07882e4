"""Row by row: the trace of one history, and simulated histories with their scores."""
