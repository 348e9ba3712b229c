"""The geometry of bars and plots. Templates draw them."""
