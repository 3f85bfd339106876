"""The built-in benchmark cases: one JSON file per op."""
