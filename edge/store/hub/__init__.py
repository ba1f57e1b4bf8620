"""The tables that only a hub fills."""
