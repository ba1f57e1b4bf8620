"""`palmgate hub`."""
