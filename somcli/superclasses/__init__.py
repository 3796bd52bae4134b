"""Superclasses are groups of units. This package finds, judges, names and describes them."""
