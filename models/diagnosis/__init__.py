"""From evidence to causes, alerts and days left."""
