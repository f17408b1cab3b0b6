"""GitHub: events, the REST client, workflow commands."""
