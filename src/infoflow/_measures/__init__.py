"""The front doors for amounts of information."""
