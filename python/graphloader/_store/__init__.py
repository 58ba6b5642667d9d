"""The store: a graph as plain arrays and a manifest, described in docs/store-format.md."""
