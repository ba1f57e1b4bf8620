"""Accuracy measurements on labelled sets of palms."""
