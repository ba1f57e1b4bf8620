"""The hub's terminals: pairing them, sending them commands, and reporting on them."""
