"""A counter and its snapshots, joined along a stream."""
