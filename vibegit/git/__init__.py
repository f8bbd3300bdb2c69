"""Objects, refs and checkouts. No other package imports pygit2 or starts git."""
