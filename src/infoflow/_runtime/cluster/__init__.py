"""Work on a Dask cluster. `distributed` is loaded only once there is a cluster."""

from infoflow._runtime.cluster.client import adapt, connect

__all__ = ["adapt", "connect"]
