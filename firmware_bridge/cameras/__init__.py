"""Real cameras, each read by a process of its own."""
