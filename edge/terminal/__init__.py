"""The daemon: its decision loop and the threads around it."""
