"""This package leads from rows to results, and knows nothing of run folders."""
