"""Many pairs of one table: the ranking for a target, and the matrix of all pairs."""

from infoflow._screening.all_pairs import pairwise
from infoflow._screening.column_ranking import METHODS, Method, rank

__all__ = ["METHODS", "Method", "pairwise", "rank"]
