"""Lifecycles: stages that are ordinary runs, and the verbs that steer them."""
