"""What is worked out about the tile IR before any code is made."""
