"""Hooks for runners that take no plug-in from the environment.

A small script with the runner's name goes first on PATH (`install`). For a test run it starts that runner's module
here, which changes the arguments, runs the real program (`process`) and writes the journal (`step`). These modules
load with every run of the tests, so they import little.
"""
