"""What the terminal says over MQTT, and the connection that carries it."""
