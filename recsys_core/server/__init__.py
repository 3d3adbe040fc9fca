"""The HTTP service. It parses, calls the core and answers; only it knows a route or a field."""
