"""Information in the layers of a PyTorch network."""

from infoflow._results import InformationFlow
from infoflow.nn._flow import information_flow
from infoflow.nn._noise import GaussianNoise, add_noise
from infoflow.nn._training import log_steps, orthonormality_step

__all__ = [
    "GaussianNoise",
    "InformationFlow",
    "add_noise",
    "information_flow",
    "log_steps",
    "orthonormality_step",
]
