"""Enrolling a palm at the camera, in the daemon or in its stead."""
