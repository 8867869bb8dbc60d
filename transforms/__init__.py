"""The channel list, and polars functions from frames to frames."""
