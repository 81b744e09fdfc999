"""Cross-fitted models of one variable given others. Arrays here are (column, row)."""
