"""The experiments of the two papers behind infoflow. See `python -m reproduce --help`."""
