"""The server side of the sync. `Hub` is all that a command or a console needs."""
