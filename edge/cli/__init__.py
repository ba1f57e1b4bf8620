"""The palmgate command: options and printing only."""
