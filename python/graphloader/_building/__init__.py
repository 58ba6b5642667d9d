"""Builds the batches of a graph that this process has whole."""
