"""Finds the hand in a whole frame, and where its RoI lies."""
