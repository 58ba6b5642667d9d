"""The DataLoader, its iterator and its saved state, and what the drop-ins share."""
