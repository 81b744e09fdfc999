"""The CPU time of `information_flow` on 1,000 digits, for the network of examples/noisy_mnist.py.

    pip install mlxtend
    PYTHONPATH=examples python benchmarks/mnist_checkpoint.py

To compare with another version of infoflow, put its `src` on PYTHONPATH too.
"""

import argparse
import time
import warnings

import torch
from noisy_mnist import digits, network, training

import infoflow as fl


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sigma", type=float, nargs="+", default=[0.01, 0.1, 0.5])
    parser.add_argument("--steps", type=int, nargs="+", default=[0, 125])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    train, (images, labels) = digits()
    fl.nn.information_flow(network(1e-3), images[:20], labels=labels[:20])  # compiles the kernels
    print("sigma   step   CPU s   I(X;T) by layer")
    for sigma in options.sigma:
        model = network(sigma)
        for step in training(model, *train, max(options.steps)):
            if step in options.steps:
                start = time.process_time()
                flow = fl.nn.information_flow(model, images, labels=labels, rng=0, n_jobs=1)
                seconds = time.process_time() - start
                values = (f"{r.i_x:.3f} [{r.i_x_low:.3f}, {r.i_x_high:.3f}]" for r in flow.records)
                print(f"{sigma:5} {step:6} {seconds:7.2f}  ", *values, flush=True)


if __name__ == "__main__":
    main()
