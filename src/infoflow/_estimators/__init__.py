"""Estimators of I(X;Y|Z)."""
