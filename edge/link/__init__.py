"""What the terminal says over MQTT, its end of the sync, and the connection that carries both."""
