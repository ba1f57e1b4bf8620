"""The palm terminal: recognition, gallery, daemon and commands."""
