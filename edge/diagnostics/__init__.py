"""Tools for whoever installs or tunes a terminal: `bench`, `inspect`, `aim` and `wiring`."""
