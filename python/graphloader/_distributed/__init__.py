"""Loading on several ranks, over `torch.distributed`."""
