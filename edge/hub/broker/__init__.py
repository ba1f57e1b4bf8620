"""The config, access list and certificates from which the hub's Mosquitto runs."""
