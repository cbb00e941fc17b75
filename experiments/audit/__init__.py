"""Experiments on the audit: what it finds in well-known models, and how long it takes."""
