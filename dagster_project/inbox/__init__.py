"""Reading the files that ships and people send."""
