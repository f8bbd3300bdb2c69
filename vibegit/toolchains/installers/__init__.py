"""One module for each package manager."""
