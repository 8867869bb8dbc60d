"""Expected-behaviour models and their EWMA charts."""
