"""Tables as blocks of numbers: the split, scaling, and where the rows are kept."""
