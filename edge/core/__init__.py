"""Values and their parsing: people, rules, events, reasons, the config and limits. Nothing here does I/O."""
