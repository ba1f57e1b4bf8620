"""Trains the networks from nothing, on rendered scenes alone. Run it as `python -m palmgate_models.training.train`."""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from palmgate_models.locator import (
    CELL,
    HEADING,
    MASK_STEP,
    NEAR_SCOUT,
    ODDS,
    OFFSET,
    PALM_BELOW,
    SCOUT,
    SIZE,
    SKIN,
    TRACER,
    Network,
    cell_centres,
)
from palmgate_models.training.near_scenes import NearPictureGenerator
from palmgate_models.training.network import PalmNet, export
from palmgate_models.training.scenes import PictureGenerator, TrainingPicture

SEED = 0
HANDS, BACKDROPS = 6000, 2000
STEPS = {SCOUT: 5000, TRACER: 9000, NEAR_SCOUT: 14000}
BATCH = {SCOUT: 32, TRACER: 48, NEAR_SCOUT: 48}
RATE, WEIGHT_DECAY = 4e-3, 0.05
WARM_UP, COOL_DOWN = 0.02, 0.6  # shares of the steps
NEAR, FAR = 1.0, 1.8  # cells from a hand's middle: it must be found within the one, and not beyond the other
POSE_WEIGHTS = {SCOUT: (0.5, 0.5, 1.0, 1.0, 1.5), TRACER: (1.5, 1.5, 3.0, 3.0, 4.0)}
ODDS_WEIGHTS = {SCOUT: 0.3, TRACER: 0.5}
SKIN_WEIGHT = 2.5
REPORT_EVERY = 500

NEAR_HANDS, NEAR_BACKDROPS = 4000, 1500
NEAR_WIDTHS = (16, 32, 48, 64)
NEAR_FAINT = 0.008  # a palm that fills the frame shows nothing stronger than its creases
NEAR_WEIGHTS = (2.0, 2.0, 3.0, 3.0, 4.0)  # of its offset in spans, its heading and its size


def losses(cells: Tensor, scenes: list[TrainingPicture], network: Network) -> Tensor:
    """Of the odds, the pose and the mask."""
    centres = cell_centres(*cells.shape[2:])
    offset, span = np.full((len(scenes), *centres.shape), 99, complex), np.ones((len(scenes), *centres.shape), complex)
    visible = torch.from_numpy(np.stack([scene.skin for scene in scenes]))[:, None]
    is_hidden = np.zeros(offset.shape, bool)
    for index, scene in enumerate(scenes):
        for middle, own_span in scene.hands:
            own = (middle - centres) / CELL
            nearer = np.abs(own) < np.abs(offset[index])
            offset[index, nearer], span[index, nearer] = own[nearer], own_span
            is_hidden[index, nearer] = not scene.shows(middle + 0.4j * own_span)
    distance, heading = np.abs(offset), span / np.abs(span)
    is_near = (distance < NEAR) & ~is_hidden
    pose = np.stack([offset.real, offset.imag, heading.real, heading.imag, np.log(np.abs(span) / network.span)], -1)
    counted, is_posed = torch.from_numpy(is_near | (distance > FAR)), (distance < (NEAR + FAR) / 2) & ~is_hidden
    odds = functional.binary_cross_entropy_with_logits(
        cells[:, ODDS], torch.from_numpy(is_near).float(), counted.float(), reduction="sum"
    )
    found = cells.permute(0, 2, 3, 1)[torch.from_numpy(is_posed)][:, [*range(OFFSET.start, HEADING.stop), SIZE]]
    errors = functional.smooth_l1_loss(found, torch.from_numpy(pose[is_posed]).float(), reduction="none", beta=0.02)
    return torch.stack(
        [
            ODDS_WEIGHTS[network] * odds / len(scenes),
            errors.mean(0) @ torch.tensor(POSE_WEIGHTS[network]),
            _skin_loss(cells, visible),
        ]
    )


def near_losses(cells: Tensor, scenes: list[TrainingPicture]) -> Tensor:
    """The same for the near scout, in which every cell on a near hand's skin has to know that hand's pose."""
    visible = torch.from_numpy(np.stack([scene.skin for scene in scenes]))[:, None]
    middle, span = np.array([(scene.hands or [(0, 1)])[0] for scene in scenes], complex).T[..., None, None]
    covered = functional.avg_pool2d(visible, CELL)[:, 0] * torch.tensor([[[len(scene.hands)]] for scene in scenes])
    offset, heading = (middle + 1j * PALM_BELOW * span - cell_centres(*cells.shape[2:])) / CELL, span / np.abs(span)
    parts = offset.real, offset.imag, heading.real, heading.imag, np.log(np.abs(span) / NEAR_SCOUT.span)
    units = CELL / np.abs(span), CELL / np.abs(span), 1, 1, 1
    pose, unit = (torch.from_numpy(np.stack(np.broadcast_arrays(*each), 1)).float() for each in (parts, units))
    found = cells[:, [*range(OFFSET.start, HEADING.stop), SIZE]]
    errors = functional.smooth_l1_loss(found * unit, pose * unit, reduction="none", beta=0.02)
    weights = covered / (covered.sum((1, 2), keepdim=True) + 1) / len(scenes)
    return torch.stack(
        [
            SKIN_WEIGHT * functional.binary_cross_entropy_with_logits(cells[:, ODDS], covered),
            (errors * weights[:, None]).sum((0, 2, 3)) @ torch.tensor(NEAR_WEIGHTS),
            _skin_loss(cells, visible),
        ]
    )


def _skin_loss(cells: Tensor, visible: Tensor) -> Tensor:
    mask = functional.pixel_unshuffle(functional.avg_pool2d(visible, MASK_STEP), CELL // MASK_STEP)
    return SKIN_WEIGHT * functional.binary_cross_entropy_with_logits(cells[:, SKIN], mask)


def _rows(kernel: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory."""
    return kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)


def train(network: Network, render: Callable[[], TrainingPicture], steps: int) -> PalmNet:
    """Muon for the inner kernels, since it needs fewer scenes than Adam, and AdamW for the rest."""
    model = PalmNet(True, NEAR_WIDTHS, NEAR_FAINT) if network is NEAR_SCOUT else PalmNet(fine_mask=network is TRACER)
    model.to(memory_format=torch.channels_last)
    kernels = [weight for weight in model.parameters() if weight.shape[2:] == (3, 3)]
    others = [weight for weight in model.parameters() if weight.shape[2:] != (3, 3)]
    matrices = [_rows(kernel) for kernel in kernels]
    optimisers = [
        torch.optim.Muon(matrices, RATE, WEIGHT_DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, weight_decay=0, fused=True),
    ]
    total = torch.zeros(3)
    for step in range(1, steps + 1):
        scenes = [render() for _ in range(BATCH[network])]
        cells = model(torch.from_numpy(np.stack([scene.picture for scene in scenes]))[:, None])
        loss = near_losses(cells, scenes) if network is NEAR_SCOUT else losses(cells, scenes, network)
        model.zero_grad()
        loss.sum().backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _rows(kernel.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(step / steps / WARM_UP, 1, (1 - step / steps) / COOL_DOWN)
            optimiser.step()
        total += loss.detach()
        if step % REPORT_EVERY == 0:
            print(network.name, step, (total / REPORT_EVERY).numpy().round(3), flush=True)
            total.zero_()
    return model


def train_scout_and_tracer(folder: Path) -> None:
    generator = PictureGenerator(np.random.default_rng(SEED), HANDS, BACKDROPS)
    torch.manual_seed(SEED)
    export(train(SCOUT, generator.wide, STEPS[SCOUT]), folder / f"{SCOUT.name}.onnx")
    generator.find_hard_negatives()
    export(train(TRACER, generator.close, STEPS[TRACER]), folder / f"{TRACER.name}.onnx")


def train_near_scout(folder: Path) -> None:
    generator = NearPictureGenerator(np.random.default_rng(SEED), NEAR_HANDS, NEAR_BACKDROPS)
    torch.manual_seed(SEED)
    export(train(NEAR_SCOUT, generator.near, STEPS[NEAR_SCOUT]), folder / f"{NEAR_SCOUT.name}.onnx")


def main() -> None:
    """With the argument `near`, the near scout alone."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    folder = Path(__file__).parents[1]
    if sys.argv[1:] != ["near"]:
        train_scout_and_tracer(folder)
    train_near_scout(folder)


if __name__ == "__main__":
    main()
