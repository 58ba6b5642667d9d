"""Samplers and seeds, which say what a batch holds, and the batch itself."""
