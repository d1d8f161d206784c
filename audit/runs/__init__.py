"""The run folder, its stages, and the executor that does their work."""
