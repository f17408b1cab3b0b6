"""A request becomes a reply: OpenAI-compatible, local or recorded."""
