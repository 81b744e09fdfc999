"""A label against each layer of a pretrained text model, beside a logistic probe.

    pip install transformers scikit-learn
    python benchmarks/label_probe.py sentences.tsv

The probe is scikit-learn's, in five folds, at the best of three penalties. Its information is the
label's entropy less its held-out log loss. Both run on one thread.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import infoflow as fl


def mean_pooled_layers(name, texts):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    order, pooled = np.argsort([len(text) for text in texts]), []
    for rows in np.array_split(order, 1 + len(texts) // 32):
        batch = tokenizer([texts[row] for row in rows], padding=True, return_tensors="pt")
        with torch.no_grad():
            layers = torch.stack(model(**batch, output_hidden_states=True).hidden_states[1:])
        mask = batch["attention_mask"][..., None]
        pooled.append(((layers * mask).sum(dim=2) / mask.sum(dim=1)).numpy())
    return np.concatenate(pooled, axis=1)[:, np.argsort(order)]


def probe(layer, labels):
    models = (make_pipeline(StandardScaler(), LogisticRegression(C=c)) for c in (1e-3, 1e-2, 0.1))
    scores = (cross_val_score(model, layer, labels, scoring="neg_log_loss") for model in models)
    return entropy(np.unique(labels, return_counts=True)[1]) + max(map(np.mean, scores))


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return float(function(*arguments, **keywords)), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="on each line a text, a tab and a label")
    parser.add_argument("--model", default="distilbert/distilbert-base-uncased")
    parser.add_argument("--cache", type=Path, help="a .npy file that keeps the layers")
    options = parser.parse_args()
    table = pd.read_csv(options.file, sep="\t", quoting=3, names=["text", "label"])
    if options.cache and options.cache.exists():
        layers = np.load(options.cache)
    else:
        layers = mean_pooled_layers(options.model, list(table.text))
        if options.cache:
            np.save(options.cache, layers)
    labels = table.label.to_numpy()
    warnings.simplefilter("ignore")
    fl.mutual_information(layers[0, :200], labels[:200])  # so that no import is timed
    print("layer   probe  CPU s   infoflow  CPU s")
    for place, layer in enumerate(layers, 1):
        with threadpool_limits(1):
            theirs = timed(probe, layer, labels)
        ours = timed(fl.mutual_information, layer, labels, rng=0, n_jobs=1)
        print("{:5} {:7.3f} {:6.2f} {:10.3f} {:6.2f}".format(place, *theirs, *ours), flush=True)


if __name__ == "__main__":
    main()
