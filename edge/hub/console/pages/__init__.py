"""The pages. Each reads a form, calls the hub, and fills a template."""
