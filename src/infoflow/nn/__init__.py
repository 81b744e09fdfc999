"""Information in the layers of a PyTorch network."""

from infoflow._results import InformationFlow, LayerProfile
from infoflow.nn._activations import activations
from infoflow.nn._add_noise import add_noise
from infoflow.nn._flow import information_flow
from infoflow.nn._losses.bound import InformationBound
from infoflow.nn._losses.noisy import noisy_information
from infoflow.nn._noise import GaussianNoise
from infoflow.nn._probe import probe
from infoflow.nn._training import log_steps, orthonormality_step

__all__ = [
    "GaussianNoise",
    "InformationBound",
    "InformationFlow",
    "LayerProfile",
    "activations",
    "add_noise",
    "information_flow",
    "log_steps",
    "noisy_information",
    "orthonormality_step",
    "probe",
]
