"""Between bytes and named columns: a module for each file format."""
