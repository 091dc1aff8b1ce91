"""The service on MQTT: its consumer, routes and presence."""
