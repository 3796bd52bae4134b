"""This package measures a trained map and predicts from it. It takes and returns arrays."""
