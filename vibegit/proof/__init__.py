"""The proof engine. `plan` says which trials to run, `cell` runs them, and `judge` turns what was seen into findings.

Other packages come in through `engine`. All that is known about languages and test runners is in `toolchains`.
"""
