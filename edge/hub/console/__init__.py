"""The web console and the HTTP API. `accounts` needs no extra; the web stack is the `hub` extra."""
