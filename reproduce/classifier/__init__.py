"""The experiments of Molavipour, Bassi and Skoglund (arXiv 2006.07225)."""
