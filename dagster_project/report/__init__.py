"""The morning report and its delivery."""
