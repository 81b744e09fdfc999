"""`nn.probe` on pretrained models beside a logistic probe, and on a network with known values.

    pip install transformers timm mlxtend
    python benchmarks/layer_probe.py text --file sentences.tsv
    PYTHONPATH=examples python benchmarks/layer_probe.py images
    python benchmarks/layer_probe.py known

The logistic probe is scikit-learn's, in five folds, at the best of three penalties. Its information
is the label's entropy less its held-out log loss. Times are CPU seconds on one thread.
"""

import argparse
import functools
import resource
import time
import warnings

import numpy as np
import pandas as pd
import torch
from scipy.special import entr, expit
from scipy.stats import entropy, norm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import nn

import infoflow as fl

ONE_THREAD = {"rng": 0, "n_jobs": 1, "progress": False}


def text_case(options):
    from transformers import AutoModel, AutoTokenizer, DataCollatorWithPadding

    table = pd.read_csv(options.file, sep="\t", quoting=3, names=["text", "label"])
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    rows = [tokenizer(text) for text in table.text]
    loader = torch.utils.data.DataLoader(rows, 32, collate_fn=DataCollatorWithPadding(tokenizer))
    return AutoModel.from_pretrained(options.model), loader, table.label.to_numpy(), None


def image_case(_):
    import timm
    from layer_knowledge import BLOCKS, MODEL, digits

    return timm.create_model(f"hf_hub:{MODEL}", pretrained=True), *digits(2000), BLOCKS


def logistic_probe(layer, labels):
    models = (make_pipeline(StandardScaler(), LogisticRegression(C=c)) for c in (1e-3, 1e-2, 0.1))
    scores = (cross_val_score(model, layer, labels, scoring="neg_log_loss") for model in models)
    return entropy(np.unique(labels, return_counts=True)[1]) + max(map(np.mean, scores))


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def clock_forward(model):
    """The seconds of each call. Two separate passes would differ by more than the probes take."""
    forward, seconds = model.forward, []

    @functools.wraps(forward)
    def clocked(*arguments, **keywords):
        start = time.process_time()
        try:
            return forward(*arguments, **keywords)
        finally:
            seconds.append(time.process_time() - start)

    model.forward = clocked
    return seconds


def compare(model, inputs, labels, layers):
    fl.mutual_information(np.random.default_rng(0).normal(size=(200, 100)), labels[:200])  # imports
    calls = clock_forward(model)
    profile, ours = timed(fl.nn.probe, model, inputs, labels=labels, layers=layers, **ONE_THREAD)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    forward, outputs = sum(calls), fl.nn.activations(model, inputs, layers, pool="auto")
    shuffled, theirs = np.random.default_rng(0).permutation(labels).astype(str), 0
    print(f"{'':22} units  logistic  probe    low   high  shuffled")
    for record, layer in zip(profile.records, outputs.values(), strict=True):
        value, seconds = timed(logistic_probe, layer, labels)
        chance, theirs = fl.mutual_information(layer, shuffled, **ONE_THREAD), theirs + seconds
        print(
            f"{record.layer:22} {record.n_units:5} {value:9.3f} {record.value:6.3f} "
            f"{record.low:6.3f} {record.high:6.3f} {chance.value:9.3f}",
            flush=True,
        )
    print(
        f"probe {ours:.0f} s, forward pass {forward:.0f} s, logistic probes {theirs:.1f} s: the "
        f"pass plus {(ours - forward) / theirs:.1f} times theirs (target 5); peak {peak:.1f} GB"
    )
    print(*profile.warnings, sep="\n")


def known(n_runs):
    """The label is logistic in two of 20 inputs. A wide layer gets both, or only one."""
    grid = norm.ppf((np.arange(1000) + 0.5) / 1000)
    chances = expit(1.5 * (grid[:, None] + grid))
    truths = [np.log(2) - np.mean(entr(p) + entr(1 - p)) for p in (chances, chances.mean(axis=1))]
    errors, covered = [], []
    for seed in range(n_runs):
        torch.manual_seed(seed)
        model = nn.Sequential(nn.Linear(20, 20, bias=False), nn.Linear(20, 128), nn.Tanh())
        inputs = torch.randn(2000, 20)
        labels = torch.bernoulli(torch.sigmoid(1.5 * inputs[:, :2].sum(dim=1))).long()
        row = []
        for lost in ([], [1]):
            model[0].weight.data = torch.eye(20).index_fill(0, torch.tensor(lost).long(), 0)
            row += fl.nn.probe(model, inputs, labels=labels, layers="2", **ONE_THREAD).records
        errors.append([found.value - truth for found, truth in zip(row, truths, strict=True)])
        covered.append([r.low <= truth <= r.high for r, truth in zip(row, truths, strict=True)])
    print(f"truth {np.round(truths, 3)}, mean error {np.mean(errors, axis=0).round(3)}, ", end="")
    print(f"largest {np.abs(errors).max(axis=0).round(3)}, coverage {np.mean(covered, axis=0)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=["text", "images", "known"])
    parser.add_argument("--file", help="on each line a text, a tab and a label")
    parser.add_argument("--model", default="distilbert/distilbert-base-uncased")
    parser.add_argument("--runs", type=int, default=20, help="of the known network")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    threadpool_limits(1)
    if options.case == "known":
        known(options.runs)
    else:
        compare(*{"text": text_case, "images": image_case}[options.case](options))
