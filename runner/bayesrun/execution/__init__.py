"""Plans the runs of one command, and carries them out here or through a launcher."""
