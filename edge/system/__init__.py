"""The operating system: the state folder and its owner, files, locks, signals, processes and the clock."""
