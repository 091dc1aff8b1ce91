"""The service on MQTT: consumer, embedded broker, replay and simulation."""
