"""Payloads and files in; predictions and legs out."""
