"""Palms that come to the hub from a terminal."""
