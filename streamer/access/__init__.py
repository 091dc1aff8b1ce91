"""Logins: the secrets, the Mosquitto that checks them, and what to type into each app."""
