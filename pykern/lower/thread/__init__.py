"""From the tile IR to the scalar code that one thread runs."""
