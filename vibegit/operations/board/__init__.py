"""Gathers what the board shows: the views that the commands print, with prompts, reports and diffs."""
