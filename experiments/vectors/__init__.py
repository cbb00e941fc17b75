"""Word vectors compared, and the speed of loading and training them."""
