"""Each fast way to compute the paper's network gives what its plain layers give."""

import copy
import shutil
import subprocess

import pytest
import torch
from torch import nn

from companion.mnist.data import load_digits
from companion.training import compiled
from companion.training.losses import homotopy_loss
from companion.training.paper import paper_network

IMAGES = load_digits("2,7").train[:24]
X, Y = torch.from_numpy(IMAGES.pixels)[:, None] / 255, torch.from_numpy(IMAGES.classes)


def shaken(*reading):
    """A network in which no gain is 1 and no offset is 0."""
    torch.manual_seed(0)
    network = paper_network(torch.device("cpu"), *reading)
    for weight in network.parameters():
        weight.data += 0.02 * torch.randn_like(weight)
    return network


def behaviour(network, images):
    """The gradient in training, and then the softmax in evaluation."""
    loss = homotopy_loss(network.train()(images), Y, torch.full((24,), 1 / 24), 2.0, printed=True)
    slopes = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([s.flatten() for s in slopes]), network.eval()(images[:5]).softmax(dim=1)


def assert_same(fast):
    plain = nn.Sequential(*copy.deepcopy(fast)).double()
    for found, exact in zip(behaviour(fast, X), behaviour(plain, X.double()), strict=True):
        assert (found - exact).norm() < 1e-4 * exact.norm()


@pytest.mark.parametrize("normalisation", ["image", "batch"])
@pytest.mark.parametrize("channels", [1, 4, 6])
def test_the_folded_network_is_the_plain_one(channels, normalisation):
    assert_same(shaken(channels, normalisation))


needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@needs_compiler
@pytest.mark.parametrize("lanes", [8, 16])
def test_the_compiled_network_is_the_plain_one_at_each_width_of_vector(lanes, monkeypatch):
    built = compiled.library(f"-DLANES={lanes}")
    monkeypatch.setattr(compiled, "library", lambda: built)
    network = compiled.CompiledNetwork(*shaken(4, "batch"))
    assert_same(network)
    assert not network.train()(X)[:, 0].any(), "torch's passes were used instead"


@needs_compiler
def test_two_forward_passes_may_come_before_their_backward_passes():
    fast = compiled.CompiledNetwork(*shaken(4, "batch"))
    gradients = []
    for network in (fast, nn.Sequential(*copy.deepcopy(fast))):
        leads = [network(images).diff().square().sum() for images in (X[:12], X[12:])]
        gradients.append(torch.autograd.grad(sum(leads), network[0].weight)[0])
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


@pytest.mark.parametrize(("reading", "training"), [((4, "batch"), False), ((6, "batch"), True)])
def test_what_the_c_source_does_not_cover_is_left_to_torch(reading, training):
    network = shaken(*reading).train(training)
    assert torch.equal(compiled.CompiledNetwork(*network)(X), network(X))


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-gcc"), reason="needs a cross-compiler")
def test_the_c_source_compiles_for_arm(tmp_path):
    flags = [flag for flag in compiled.FLAGS if flag != "-march=native"]
    command = ["aarch64-linux-gnu-gcc", *flags, "-Wall", "-Werror", "-c", compiled.SOURCE]
    subprocess.run([*command, "-o", tmp_path / "step.o"], check=True)
    assert (tmp_path / "step.o").stat().st_size


def test_glorot_weights_have_their_spread_and_no_bias():
    layer = paper_network(torch.device("cpu"), weights="glorot")[3]
    assert layer.weight.abs().max().item() == pytest.approx((6 / 200) ** 0.5, rel=0.03)
    assert not layer.bias.any()


@pytest.mark.parametrize("detail", ["normalisation", "weights"])
def test_an_unknown_reading_is_refused(detail):
    with pytest.raises(ValueError, match=f"{detail} must be"):
        paper_network(torch.device("cpu"), **{detail: "other"})
