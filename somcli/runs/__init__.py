"""This package trains, reads, revises and verifies one run folder."""
