"""Quality measures, superclasses and classification: arrays in, arrays out."""
