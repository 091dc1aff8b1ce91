"""The payloads of live messages. `table.py` lists the formats."""
