"""From a config to a run folder, and what is done with run folders."""
