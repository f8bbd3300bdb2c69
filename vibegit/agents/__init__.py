"""What is known about each coding agent."""
