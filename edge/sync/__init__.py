"""The signed protocol between a hub and its terminals, pairing, and the terminal's side of both."""
