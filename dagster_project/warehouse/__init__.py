"""The private database, its single writer and the published copy."""
