"""The CNN that finds jitter in one cylinder's exhaust temperature."""
