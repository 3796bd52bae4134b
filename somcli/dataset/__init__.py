"""This package holds rows as blocks of numbers, and splits, transforms and scales them."""
