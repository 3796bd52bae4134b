"""Self-organizing maps from a YAML config."""
