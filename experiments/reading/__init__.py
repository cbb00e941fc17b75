"""How well misspelt text is read, and the fitting of the error model."""
