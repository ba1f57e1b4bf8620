"""Telling people when a door needs attention."""
