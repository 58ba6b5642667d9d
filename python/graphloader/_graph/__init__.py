"""The graph and its tables, in memory or mapped from a store."""
