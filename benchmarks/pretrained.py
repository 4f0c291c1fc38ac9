"""Does a pretrained trunk keep its accuracy when a family is fitted from it?

    python benchmarks/pretrained.py

The trunk is a ResNet-18 trained on ImageNet, timm/resnet18.a1_in1k, which is downloaded from
Hugging Face (47 MB). It is given a few images of the digits 2 and 7. The baselines are the two
ordinary ways to use it: a logistic regression on its frozen features, and fine-tuning. The learning
rates are chosen on validation images, and everything is then scored on the test images.

It needs huggingface_hub and safetensors, and takes about 200 seconds on one core. The chapter
"Train your own network" shows the results.
"""

import copy
import json
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from companion._shared import environment
from companion._shared.files import write_text
from companion.mnist.data import Images, load_digits
from companion.training import fit_family
from companion.training.fitting import LEARNING_RATE, distort
from companion.training.networks import evaluate

MODEL = "timm/resnet18.a1_in1k"
#: The trunk ends after its third stage. At 28 by 28 pixels the fourth would see a single pixel, and
#: its frozen features do worse on the validation images.
N_FEATURES = 256
UNUSED = ("layer4.", "fc.")
#: The colours that it was trained to expect.
MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
SPREAD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]

#: Images of each digit: the first of the training set to train on, and its last to validate on.
TRAINING = 100
VALIDATION = 300
STEPS = 60
BATCH_SIZE = 32
#: The usual rates for fine-tuning, from which validation chooses.
RATES = (1e-4, 1e-3)
SEEDS = (0, 1, 2)

RESULTS = Path(__file__).parents[1] / "companion/stored/pretrained.json"

#: Gives the class of each image.
Classifier = Callable[[Tensor], np.ndarray]


class Block(nn.Module):
    """Two convolutions and a shortcut, under the names that the weights have in their file."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(hidden)) + self.downsample(x)).relu()


class Colour(nn.Module):
    """Turns grey images from 0 to 1 into the three scaled channels that the trunk expects."""

    def forward(self, images: Tensor) -> Tensor:
        return (images - MEAN) / SPREAD


def load_trunk() -> nn.Module:
    """The pretrained network up to its third stage, averaged over the image."""
    layers = OrderedDict(
        colour=Colour(),
        conv1=nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, stride=2, padding=1),
        layer1=nn.Sequential(Block(64, 64), Block(64, 64)),
        layer2=nn.Sequential(Block(64, 128), Block(128, 128)),
        layer3=nn.Sequential(Block(128, N_FEATURES), Block(N_FEATURES, N_FEATURES)),
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
    )
    trunk = nn.Sequential(layers)
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    trunk.load_state_dict({name: w for name, w in weights.items() if not name.startswith(UNUSED)})
    return trunk.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def make_network(trunk: nn.Module, n_outputs: int) -> nn.Module:
    return nn.Sequential(copy.deepcopy(trunk), nn.Linear(N_FEATURES, n_outputs))


def as_tensor(images: Images) -> Tensor:
    return torch.tensor(images.pixels[:, None]) / 255


def frozen_features(trunk: nn.Module, train: Images) -> Classifier:
    """A logistic regression on what the trunk makes of each image."""
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    model.fit(evaluate(trunk, as_tensor(train)), train.classes)
    return lambda X: model.predict(evaluate(trunk, X))


def fine_tuned(trunk: nn.Module, train: Images, rate: float, seed: int) -> Classifier:
    """An ordinary training loop, with as many steps as a family gets, and the same augmentation."""
    torch.manual_seed(seed)
    X = as_tensor(train)
    y = torch.tensor(train.classes)
    network = make_network(trunk, 2).train()
    optimiser = torch.optim.AdamW(network.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        rows = torch.randperm(len(y))[:BATCH_SIZE]
        optimiser.zero_grad()
        F.cross_entropy(network(distort(X[rows])), y[rows]).backward()
        optimiser.step()
        schedule.step()
    return lambda X: evaluate(network.eval(), X).argmax(dim=1).numpy()


def family(method: str, trunk: nn.Module, train: Images, rate: float, seed: int) -> Classifier:
    """The chapter's recipe. Only the classifier at equal prevalences is scored, so it is alone."""
    fitted = fit_family(
        partial(make_network, trunk),
        as_tensor(train),
        train.classes,
        method=method,
        grid=[0.5],
        learning_rate=rate,
        batch_size=BATCH_SIZE,
        steps=STEPS,
        augment=distort,
        seed=seed,
        device="cpu",
        progress=False,
    )
    return lambda X: fitted.labels(X)[0, :, 0]


def accuracy(classifier: Classifier, images: Images) -> float:
    return round(float(np.mean(classifier(as_tensor(images)) == images.classes)), 4)


def main() -> None:
    torch.set_num_threads(1)
    digits = load_digits("2,7")
    train = digits.train.of_each_class(slice(TRAINING))
    validation = digits.train.of_each_class(slice(-VALIDATION, None))
    trunk = load_trunk()
    tune = partial(fine_tuned, trunk, train)
    heads = partial(family, "heads", trunk, train)
    repaired = partial(family, "repaired", trunk, train)

    validated = {
        name: {rate: accuracy(fit(rate, SEEDS[0]), validation) for rate in RATES}
        for name, fit in [("fine-tuned", tune), ("family", heads)]
    }
    chosen = {name: max(scores, key=scores.__getitem__) for name, scores in validated.items()}
    print(validated, flush=True)

    runs = {
        "fine-tuned": partial(tune, chosen["fine-tuned"]),
        "heads": partial(heads, chosen["family"]),
        "repaired": partial(repaired, chosen["family"]),
        "heads, default rate": partial(heads, LEARNING_RATE),
    }
    tested = {"frozen features": [accuracy(frozen_features(trunk, train), digits.test)]}
    for name, fit in runs.items():
        tested[name] = [accuracy(fit(seed), digits.test) for seed in SEEDS]
        print(name, tested[name], flush=True)

    results = {
        "format_version": 1,
        "model": MODEL,
        "images": {"training": len(train), "validation": len(validation), "test": len(digits.test)},
        "steps": STEPS,
        "batch size": BATCH_SIZE,
        "seeds": SEEDS,
        "validation accuracy by rate": validated,
        "chosen rate": chosen,
        "test accuracy": tested,
        **environment.describe(),
    }
    write_text(RESULTS, json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
