"""Plans the runs of a command, carries them out, and compares them."""
