"""What does each layer of a language model know of the next token?

    pip install transformers
    python examples/next_token.py sentences.txt --picture next-token.png

The file has a text on each line; anything after a tab is left out.
"""

import argparse
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

import infoflow as fl

MODEL = "distilbert/distilgpt2"
# "drop" passes on the sum of each token's embedding and its position's.
EMBEDDINGS, BLOCKS = "drop", "h.*"


def load(file, n_texts):
    """The model, and a loader that pads each batch of texts for itself."""
    lines = Path(file).read_text("utf-8").splitlines()
    texts = [line.partition("\t")[0] for line in lines if line.strip()][:n_texts]
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.pad_token = tokenizer.eos_token
    encode = partial(tokenizer, padding=True, truncation=True, return_tensors="pt")
    return AutoModel.from_pretrained(MODEL), DataLoader(texts, 8, collate_fn=encode)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--picture", help="where to save the profile")
    options = parser.parse_args()
    model, loader = load(options.file, options.texts)

    known = fl.nn.probe(model, loader, labels="next_token", layers=[EMBEDDINGS, BLOCKS], rng=0)
    added = fl.nn.probe(model, loader, labels="next_token", layers=BLOCKS, given=EMBEDDINGS, rng=0)
    print(known, added, sep="\n\n")
    if options.picture:
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for profile, name in ((known, "in the layer"), (added, "beyond the embeddings")):
            rows = profile.to_frame().replace(EMBEDDINGS, "embeddings")
            axes.errorbar(rows.layer, rows.value, 1.96 * rows.stderr, marker="o", label=name)
        axes.set(ylabel="Held-out information (nats)", ylim=(0, None))
        axes.set_title("What DistilGPT2 knows of the next token, with sampling errors")
        axes.legend()
        figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
