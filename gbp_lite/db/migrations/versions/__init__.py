"""One module for each database format."""
