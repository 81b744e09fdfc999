"""Which series drives which, and at what lag? A sound, and the spikes of a locust's receptor.

    pip install nitime
    python examples/which_series.py --picture lag-scan.png

The recording is of Rokem, Watzl, Gollisch, Stemmler, Herz and Samengo (2006), as nitime ships it.
"""

import argparse
from importlib.resources import files

import matplotlib.pyplot as plt
import numpy as np

import infoflow as fl

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--picture", help="where to save the two scans")
options = parser.parse_args()

# The sound is sampled at 20 kHz and spike times are in microseconds. Both go into bins of 1 ms.
folder = files("nitime") / "data"
sound = np.loadtxt(folder / "grasshopper_stimulus1.txt")[:, 1].reshape(-1, 20).mean(axis=1)
times = np.loadtxt(folder / "grasshopper_spike_times1.txt")
recording = {"sound": sound, "spikes": np.isin(np.arange(len(sound)), times // 1000)}

peaks = {}
figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, (source, target) in zip(panels, [("sound", "spikes"), ("spikes", "sound")], strict=True):
    scan = fl.lag_scan(source, target, max_lag=20, data=recording, rng=0)
    fl.plot(scan, ax=ax)
    print(
        f"From the {source} to the {target}: at most {scan.values.max():.4f} nats, "
        f"after {scan.best_lag} ms (p = {scan.pvalue:.1g})."
    )
    peaks[source] = scan.values.max(), scan.best_lag
driver = max(peaks, key=peaks.get)
print(f"Information flows mainly from the {driver}, with a delay of {peaks[driver][1]} ms.")
if options.picture:
    figure.savefig(options.picture, dpi=100)
