"""HTTP: the dashboard, ingest, and the endpoints for operators."""
