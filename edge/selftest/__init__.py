"""Checks of one board and its door, as pytest modules. They unlock nothing and change nothing."""
