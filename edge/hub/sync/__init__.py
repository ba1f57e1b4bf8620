"""The hub's side of the sync."""
