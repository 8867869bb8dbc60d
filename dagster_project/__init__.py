"""Watchkeeper: a nightly warehouse job that watches ships' main engines."""
