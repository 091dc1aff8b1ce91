"""The live service with no transport: ingest, devices, statuses and shedding."""
