"""The experiments of Goldfeld et al., "Estimating Information Flow in Deep Neural Networks"."""
