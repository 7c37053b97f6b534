"""What users call: `compile`, `Model` and the eager ops."""
