"""The encrypted SQLite file of people, templates and events, and its scan index."""
