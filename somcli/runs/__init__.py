"""One run folder: training it, reading it, revising it and verifying it."""
