"""`palmgate bench`: how fast and how small the product is on this board, with simulated palms."""
