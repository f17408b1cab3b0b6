"""Reading logs of model calls. Nothing here knows of suites, or calls a model or the network."""
