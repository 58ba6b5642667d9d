"""Reading graphs from other tools' files, and opening stores and partitions."""
