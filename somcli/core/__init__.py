"""Grids, schedules, initialisation, the winner search and training: arrays in, arrays out."""
