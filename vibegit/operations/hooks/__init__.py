"""The hooks that git and agents call, and their installation."""
