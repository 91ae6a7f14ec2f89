"""The pages and the REST API. Each route parses a request, calls a service and shows the result."""
