"""One module per command. Each parses a request, calls the solvers and returns the result."""
