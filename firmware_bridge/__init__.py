"""The hardware side of the terminal: frames, their sources, and the socket that serves them."""
