"""The built-in benchmark cases: one JSON file per op. As a package, it is private."""
