"""This package makes and compares many runs."""
