"""From rows to results, with no run folder. `fit` is the whole recipe."""
