"""What the public functions return, and how it is stored."""

from infoflow._results.base import Result, Unit, emit_warnings
from infoflow._results.csv_text import to_csv
from infoflow._results.decomposition import Decomposition
from infoflow._results.differences import Comparison
from infoflow._results.discovered import DiscoveredGraph
from infoflow._results.estimate import Estimate
from infoflow._results.independence import IndependenceResult
from infoflow._results.information_flow import InformationFlow
from infoflow._results.link_graph import InformationGraph
from infoflow._results.loading import load
from infoflow._results.profile import LayerProfile
from infoflow._results.scanned_lags import LagScan
from infoflow._results.screened import InformationMatrix, Ranking
from infoflow._results.windows import TimeCourse

__all__ = [
    "Comparison",
    "Decomposition",
    "DiscoveredGraph",
    "Estimate",
    "IndependenceResult",
    "InformationFlow",
    "InformationGraph",
    "InformationMatrix",
    "LagScan",
    "LayerProfile",
    "Ranking",
    "Result",
    "TimeCourse",
    "Unit",
    "emit_warnings",
    "load",
    "to_csv",
]
