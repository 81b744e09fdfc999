"""`nn.probe` token by token: on Markov chains, and on a language model beside a logistic probe.

    python benchmarks/token_probe.py chains
    pip install transformers
    PYTHONPATH=examples python benchmarks/token_probe.py text --file sentences.txt

The logistic probe is scikit-learn's, in five folds of whole sentences, at the best of three
penalties. Its information is its held-out gain in log likelihood on the shares of the classes.
Tokens that its training rows have less than twice are one class, so that it can score
those that it never saw. Times are CPU seconds on one thread, without the model's forward pass.
"""

import argparse
import warnings

import numpy as np
import torch
from layer_probe import ONE_THREAD, clock_forward, timed
from scipy.special import entr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import nn

import infoflow as fl


def markov_chain(n_states, n_successors, shape, rng):
    """Sequences, and the information between neighbours. Successors are drawn by Zipf's law."""
    shares, moves = 1 / np.arange(1, n_states + 1), np.zeros((n_states, n_states))
    shares /= shares.sum()
    for row in moves:
        successors = rng.choice(n_states, n_successors, replace=False, p=shares)
        row[successors] = rng.dirichlet(np.ones(n_successors))
    shares = shares @ np.linalg.matrix_power(moves, 512)
    states = [rng.choice(n_states, shape[0], p=shares)]
    while len(states) < shape[1]:
        states.append((moves[states[-1]].cumsum(1)[:, :-1] < rng.random((shape[0], 1))).sum(1))
    return torch.tensor(np.transpose(states)), entr(shares).sum() - shares @ entr(moves).sum(1)


def chains():
    print("states   seen  truth  value  (error)   interval    shuffled")
    for n_states in (30, 300, 1500):
        rng = np.random.default_rng(0)
        torch.manual_seed(0)
        model, (ids, truth) = nn.Embedding(n_states, 32), markov_chain(n_states, 6, (400, 51), rng)
        (found,) = fl.nn.probe(model, ids, labels="next_token", **ONE_THREAD).records
        shuffled = rng.permutation(ids.flatten().numpy()).reshape(ids.shape)
        (chance,) = fl.nn.probe(model, ids, labels=shuffled, **ONE_THREAD).records
        print(
            f"{n_states:6} {len(ids.unique()):6} {truth:6.3f} {found.value:6.3f} "
            f"({found.value / truth - 1:+.1%}) {found.low:5.2f} to {found.high:4.2f} "
            f"{chance.value:9.3f}",
            flush=True,
        )


def logistic_probe(layer, labels, sentences, tolerance):
    gains = np.zeros(3)
    for training, held_out in GroupKFold(5).split(layer, groups=sentences):
        counts = np.bincount(labels[training], minlength=labels.max() + 1)
        is_rare = counts[labels] < 2
        classes = np.unique(np.where(is_rare, -1, labels), return_inverse=True)[1]
        log_shares = np.log(np.bincount(classes[training]) / len(training))
        scaled = StandardScaler().fit(layer[training]).transform(layer)
        for place, penalty in enumerate((1e-3, 1e-2, 0.1)):
            fit = LogisticRegression(C=penalty, tol=tolerance).fit(
                scaled[training], classes[training]
            )
            logits = torch.from_numpy(fit.decision_function(scaled[held_out]))
            ratios = logits.log_softmax(1).numpy() - log_shares
            gains[place] += ratios[np.arange(len(held_out)), classes[held_out]].sum()
    return gains.max() / len(labels)


def text(options):
    """The label of each token is its distance from the latest comma or the start, up to 9."""
    from next_token import BLOCKS, load

    model, loader = load(options.file, options.texts)
    comma = loader.collate_fn([" ,"])["input_ids"].item()
    rows = [loader.collate_fn([text])["input_ids"] for text in loader.dataset]
    outputs = [[] for _ in model.h]
    hooks = [
        block.register_forward_hook(lambda _, __, output, own=own: own.append(output[0, :-1]))
        for block, own in zip(model.h, outputs, strict=True)
    ]
    with torch.no_grad():
        for ids in rows:
            model(ids)
    for hook in hooks:
        hook.remove()
    rows = [ids[0].numpy() for ids in rows]
    steps = [np.arange(len(ids) - 1) for ids in rows]
    tags = [
        (own - np.maximum.accumulate(own * (ids[:-1] == comma))).clip(max=9)
        for own, ids in zip(steps, rows, strict=True)
    ]
    sentences = np.repeat(np.arange(len(rows)), list(map(len, steps)))
    tasks = {
        "next_token": ("next_token", np.concatenate([ids[1:] for ids in rows])),
        "tag": ([[*own, -100] for own in tags], np.concatenate(tags)),
    }
    fl.mutual_information(np.random.default_rng(0).normal(size=(200, 300)), sentences[:200] % 2)
    calls = clock_forward(model)
    for name in options.labels:
        labels, flat = tasks[name]
        calls.clear()
        profile, ours = timed(
            fl.nn.probe, model, loader, labels=labels, layers=BLOCKS, **ONE_THREAD
        )
        print(f"{name}: {profile.n_samples:,} tokens, {len(set(flat)):,} classes")
        print("layer  probe  logistic")
        theirs = 0
        for record, own in zip(profile.records, outputs, strict=True):
            value, seconds = timed(
                logistic_probe, torch.cat(own).numpy(), flat, sentences, options.tolerance
            )
            theirs += seconds
            print(f"{record.layer:5} {record.value:6.3f} {value:9.3f}", flush=True)
        print(
            f"probe {ours - sum(calls):.0f} s, logistic {theirs:.0f} s, forward {sum(calls):.0f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", choices=["chains", "text"])
    parser.add_argument("--file", help="a text on each line")
    parser.add_argument("--texts", type=int, default=100)
    parser.add_argument("--labels", nargs="+", default=["next_token", "tag"])
    parser.add_argument("--tolerance", type=float, default=1e-4, help="of the logistic probe")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    threadpool_limits(1)
    chains() if options.case == "chains" else text(options)
