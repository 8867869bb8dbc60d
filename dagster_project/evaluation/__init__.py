"""Scores for the nightly code, on simulated fleets and by the papers' protocols."""
