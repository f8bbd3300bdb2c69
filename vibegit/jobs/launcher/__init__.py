"""The small program that stands between a sandbox and a job's command.

It starts with every job, in `python -I -S`, so it imports only the lightest parts of the standard library.
"""
