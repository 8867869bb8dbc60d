"""The limit check: gross changes, found on every valid reading without a fitted model."""
