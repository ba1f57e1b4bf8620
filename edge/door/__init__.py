"""State machines of the door. Time is passed in, and nothing here does I/O."""
