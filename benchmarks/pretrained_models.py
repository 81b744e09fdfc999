"""`nn.activations` on pretrained models, against means taken by hand as each library defines them.

    pip install transformers accelerate timm
    python benchmarks/pretrained_models.py [CASE ...]

Each line has the largest difference over all layers, as a share of the layer's largest mean.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
import timm
import torch
import transformers
from torch.utils import data

import infoflow as fl

TEXTS = [
    "The river rose in the night.",
    "Nobody came.",
    "A long train of carts went over the bridge before the water reached it.",
    "By noon it had fallen again, and the road was dry.",
]
GERMAN = ["Der Fluss stieg in der Nacht, ganz ohne Regen.", "Niemand kam.", "Karren.", "Am Mittag."]


def outputs(model, names, *arguments, **keywords):
    """From an ordinary call of the model, by ordinary hooks."""
    found = {}

    def keep(name, module, inputs, output):
        found[name] = (output[0] if isinstance(output, tuple) else output).clone()

    with ExitStack() as stack, torch.no_grad():
        for name in names:
            stack.enter_context(
                model.get_submodule(name).register_forward_hook(partial(keep, name))
            )
        model.eval()(*arguments, **keywords)
    return found


def masked_mean(steps, mask):
    return (steps * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def text_model(name, kind=transformers.AutoModel, **options):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return kind.from_pretrained(name, **options), partial(
        tokenizer, padding=True, return_tensors="pt"
    )


def of_text(model, inputs, batch):
    found = fl.nn.activations(model, inputs, pool="mean")
    steps = outputs(model, found, **batch)
    return found, {name: masked_mean(own, batch["attention_mask"]) for name, own in steps.items()}


def resampled():
    """MiniLM, through a loader that draws with replacement and pads each batch for itself."""
    model, encode = text_model("sentence-transformers/all-MiniLM-L6-v2")
    sampler = data.WeightedRandomSampler([1, 2, 3, 4], 4)
    return of_text(
        model, data.DataLoader(TEXTS, 2, sampler=sampler, collate_fn=encode), encode(TEXTS)
    )


def ids_and_mask():
    """DistilGPT2, whose mask is its third argument, from batches of ids and a mask."""
    model, encode = text_model("distilbert/distilgpt2")
    batch = encode(TEXTS)
    return of_text(model, data.TensorDataset(batch["input_ids"], batch["attention_mask"]), batch)


def offloaded():
    """DistilGPT2 with its blocks and its embeddings on disk."""
    with tempfile.TemporaryDirectory() as folder:
        places = {"wte": "disk", "wpe": "cpu", "drop": "cpu", "h": "disk", "ln_f": "cpu"}
        model, encode = text_model(
            "distilbert/distilgpt2", device_map=places, offload_folder=folder
        )
        pair = of_text(model, encode(TEXTS), encode(TEXTS))
        assert model.wte.weight.is_meta
        return pair


def t5():
    """T5, which makes its decoder's inputs from its labels. Both sides are padded to 20 steps."""
    model, encode = text_model("google-t5/t5-small", transformers.AutoModelForSeq2SeqLM)
    batch, target = (encode(own, padding="max_length", max_length=20) for own in (TEXTS, GERMAN))
    batch["labels"] = target["input_ids"].masked_fill(target["attention_mask"] == 0, -100)
    found = fl.nn.activations(model, batch, pool="mean")
    masks = {"encoder": batch["attention_mask"], "decoder": target["attention_mask"]}
    steps = outputs(model, found, **batch)
    return found, {name: masked_mean(own, masks[name[:7]]) for name, own in steps.items()}


def sounds(lengths):
    return [np.random.default_rng(n).normal(size=n).astype("f4") for n in lengths]


def wav2vec2():
    """wav2vec 2.0: seven strided convolutions, and then blocks."""
    name = "facebook/wav2vec2-base-960h"
    model = transformers.AutoModel.from_pretrained(name)
    batch = transformers.AutoFeatureExtractor.from_pretrained(name)(
        sounds([6000, 1200, 3300, 4567, 2001, 5040, 5039]),
        sampling_rate=16_000,
        padding=True,
        return_attention_mask=True,
        return_tensors="pt",
    )
    layers = ["*.conv_layers.*", "encoder.layers.*"]
    found, means = fl.nn.activations(model, batch, layers, pool="mean"), {}
    lengths = batch["attention_mask"].sum(1)
    kernels = iter(zip(model.config.conv_kernel, model.config.conv_stride, strict=True))
    for layer, steps in outputs(model, found, **batch).items():
        if "conv_layers" in layer:
            (kernel, stride), steps = next(kernels), steps.mT
            lengths = (lengths - kernel) // stride + 1
        means[layer] = masked_mean(steps, torch.arange(steps.shape[1]) < lengths[:, None])
    return found, means


def whisper():
    """Whisper: an encoder of one length, with a stride of 2, and a decoder."""
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained("openai/whisper-tiny")
    batch = transformers.AutoFeatureExtractor.from_pretrained("openai/whisper-tiny")(
        sounds([16_000, 40_100]),
        sampling_rate=16_000,
        return_attention_mask=True,
        return_tensors="pt",
    )
    batch["labels"] = torch.tensor([[5, 6, 7, 8], [9, 10, -100, -100]])
    found = fl.nn.activations(model, batch, pool="mean")
    lengths = model.model._get_feat_extract_output_lengths(batch["attention_mask"].sum(1))
    masks = {"encoder": torch.arange(1500) < lengths[:, None], "decoder": batch["labels"] != -100}
    steps = outputs(model, found, **batch)
    return found, {name: masked_mean(own, masks[name.split(".")[1]]) for name, own in steps.items()}


def of_images(model, layers, size, positions):
    images = torch.randn(2, 3, size, size)
    found = fl.nn.activations(model, images, layers, pool="mean")
    return found, {name: positions(own) for name, own in outputs(model, found, images).items()}


def swin():
    """timm's Swin: maps with their channels last, and attention in windows."""
    model = timm.create_model("hf_hub:timm/swin_tiny_patch4_window7_224.ms_in1k", pretrained=True)
    layers = ["patch_embed", "layers.*.blocks.*", "layers.*.downsample", "*.blocks.1.attn", "norm"]
    return of_images(model, layers, 224, lambda own: own.reshape(2, -1, own.shape[-1]).mean(1))


def resnet():
    """timm's ResNet-18 at 256 pixels, where its first maps are 64 by 64 with 64 channels."""
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return of_images(model, ["maxpool", "layer*.*"], 256, lambda own: own.mean((2, 3)))


def dinov2():
    """DINOv2: patches as tokens."""
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return of_images(model, ["embeddings", "encoder.layer.*"], 56, lambda own: own.mean(1))


CASES = resampled, ids_and_mask, offloaded, t5, wav2vec2, whisper, swin, resnet, dinov2

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join(case.__name__ for case in CASES))
    wanted = parser.parse_args().cases
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for case in (case for case in CASES if not wanted or case.__name__ in wanted):
        torch.manual_seed(0)
        began, (found, expected) = time.process_time(), case()
        gaps = [
            np.abs(found[k] - v.numpy()).max() / v.abs().max().item() for k, v in expected.items()
        ]
        seconds = time.process_time() - began
        print(
            f"{case.__name__:13} {len(gaps):3} layers  {max(gaps):.0e}  {seconds:.0f} s", flush=True
        )
