"""MQTT: the connection, the outbox, the public messages and Home Assistant."""
