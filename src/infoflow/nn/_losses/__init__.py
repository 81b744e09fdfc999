"""Information as a differentiable function of a batch."""
