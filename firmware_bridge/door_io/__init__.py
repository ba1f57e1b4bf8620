"""What is wired to a door: GPIO lines, and the OSDP bus with its card formats."""
