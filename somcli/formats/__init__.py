"""This package reads files as named columns, and writes tables. Each format has a module."""
