"""Renders hands and scenes, and trains the locator's networks on them. It is not in the wheel."""
