"""The encrypted SQLite file: all SQL, the migrations, the event log and backups."""
