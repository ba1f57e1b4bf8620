"""A small fully convolutional network, and its export. `palmgate_models.locator` says what its channels mean."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from palmgate_models.locator import BLOCK, CELL, MASK_STEP, ODDS, SKIN

WIDTHS = (16, 32, 64, 96)  # channels at 1/2, 1/4, 1/8 and 1/16 of the picture's size
BLACK = 8.0  # grey levels added before the logarithm
FAINT = 0.03  # contrast, in log grey, that is not worth raising
RARE = -4.0  # the odds of a hand in a cell, before training


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def _local_mean(picture: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(picture, 4), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=4.0, mode="bilinear")


class Stage(nn.Module):
    """Halves the size, then adds a residual."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = _layer(inputs, outputs, stride=2)
        self.residual = nn.Sequential(_layer(outputs, outputs), _layer(outputs, outputs))

    def forward(self, features: Tensor) -> Tensor:
        features = self.down(features)
        return features + self.residual(features)


class PalmNet(nn.Module):
    def __init__(self, fine_mask: bool, widths: tuple[int, ...] = WIDTHS, faint: float = FAINT) -> None:
        """A network that needs no mask still learns a coarse one, which teaches it what a hand is."""
        super().__init__()
        half, quarter, eighth, sixteenth = widths
        self.faint = faint
        self.stem = _layer(2, half, 4, 2)
        self.stages = nn.ModuleList([Stage(half, quarter), Stage(quarter, eighth), Stage(eighth, sixteenth)])
        self.context = _layer(sixteenth, eighth, 1)
        self.merge = _layer(eighth, eighth)
        self.head = nn.Conv2d(eighth, SKIN.stop, 1)
        self.guide = _layer(eighth, quarter, 1) if fine_mask else None
        if fine_mask:
            self.edges = nn.Sequential(_layer(quarter, half), nn.Conv2d(half, (CELL // MASK_STEP) ** 2, 2, 2))
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.bias[ODDS] = RARE

    def forward(self, pictures: Tensor) -> Tensor:
        light = torch.log(pictures + BLACK)
        detail = light - _local_mean(light)
        planes = torch.cat([detail / (_local_mean(detail.abs()) + self.faint), light - 4.5], 1)
        with torch.autocast("cpu", enabled=self.training):
            quarter = self.stages[0](self.stem(planes.contiguous(memory_format=torch.channels_last)))
            eighth = self.stages[1](quarter)
            merged = self.merge(eighth + _doubled(self.context(self.stages[2](eighth))))
            edges = None if self.guide is None else self.edges(quarter + _doubled(self.guide(merged)))
        cells = self.head(merged.float())
        return cells if edges is None else torch.cat([cells[:, : SKIN.start], cells[:, SKIN] + edges.float()], 1)


def export(network: PalmNet, path: Path) -> None:
    """Writes the graph with its weights in half precision. onnxruntime widens them once, on loading."""
    file = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 1, 4 * BLOCK, 4 * BLOCK),),
        file,
        input_names=["pictures"],
        output_names=["cells"],
        dynamic_axes={"pictures": {0: "n", 2: "h", 3: "w"}, "cells": {0: "n", 2: "rows", 3: "columns"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            name, halved = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.checker.check_model(model)
    path.write_bytes(model.SerializeToString())
