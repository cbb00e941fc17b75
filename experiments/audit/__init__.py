"""What the audit finds in well-known models, and what it costs."""
