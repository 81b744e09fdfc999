"""I(X;T) and I(Y;T) for one noisy layer. Nothing here knows about torch."""
