#!/usr/bin/env python3
"""Compares the GPU time of host lines with torch.profiler's, on models from Transformers.

It profiles each model that is named, and keeps the recordings and torch.profiler's figures in
FOLDER. Then it compares all that is there, which needs no GPU. It needs the Python package.
"""

# PyTorch and Transformers are on machines with a GPU, not on those that lint.
# mypy: disable-error-code="import-not-found, misc"

import argparse
import json
import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import warpline

LEAST_SHARE = 0.05
TOLERANCE = 0.1
# The steps of each recording.
STEPS = (40, 40, 40, 400)

# By name: the class in Transformers, its configuration, and the shape of its tokens or images.
MODELS: dict[str, tuple[str, dict[str, Any], tuple[int, ...]]] = {
    "bert": ("Bert", {"num_hidden_layers": 4}, (8, 128)),
    "convnext": ("ConvNext", {"depths": [1, 1, 2, 1]}, (8, 3, 224, 224)),
    "dinov2": ("Dinov2", {"num_hidden_layers": 3}, (2, 3, 224, 224)),
    "gemma": ("Gemma", {"num_hidden_layers": 2, "vocab_size": 1000}, (2, 128)),
    "gpt2": ("GPT2", {"n_layer": 4}, (4, 512)),
    "mobilenet": ("MobileNetV1", {}, (32, 3, 224, 224)),
    "qwen2": ("Qwen2", {"num_hidden_layers": 2, "intermediate_size": 11008}, (1, 64)),
    "resnet": ("ResNet", {"depths": [1, 1, 1, 1]}, (16, 3, 224, 224)),
    "roformer": ("RoFormer", {"num_hidden_layers": 3}, (4, 256)),
    "vit": ("ViT", {"num_hidden_layers": 4}, (16, 3, 224, 224)),
}


def make_step(name: str) -> Callable[[], object]:
    import torch
    import transformers

    torch.set_grad_enabled(False)
    kind, options, shape = MODELS[name]
    config = getattr(transformers, f"{kind}Config")(**options)
    with torch.device("cuda"):
        model = getattr(transformers, f"{kind}Model")(config).to(torch.bfloat16).eval()
        batch = torch.ones(shape, dtype=torch.long if len(shape) == 2 else torch.bfloat16)
    return lambda: model(batch)


def measure_with_torch(step: Callable[[], object]) -> dict[str, float]:
    """The time of each line's kernels in one step, in nanoseconds."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    # torch.profiler's own stacks name functions, and not their lines.
    class NameEachLine(TorchDispatchMode):
        def __torch_dispatch__(self, op: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
            frame = sys._getframe(1)
            while frame.f_back and "/transformers/" not in frame.f_code.co_filename:
                frame = frame.f_back
            name = f"at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
            with torch.profiler.record_function(name):
                return op(*args, **(kwargs or {}))

    def kernels_ns(event: Any) -> float:
        own = [k.duration for k in event.kernels if not k.name.startswith(("Memcpy", "Memset"))]
        return float(1000 * sum(own) + sum(map(kernels_ns, event.cpu_children)))

    steps = 8
    with torch.profiler.profile() as profile:
        step()  # The kernels of the first operator are listed twice.
        with NameEachLine():
            for _ in range(steps):
                step()
        torch.cuda.synchronize()
    times: dict[str, float] = defaultdict(float)
    for event in profile.events():
        if event.name.startswith("at ") and event.device_type == torch.autograd.DeviceType.CPU:
            times[event.name[3:]] += kernels_ns(event) / steps
    return times


def record(names: list[str], folder: Path) -> None:
    models = {name: make_step(name) for name in names}
    for name, step in models.items():
        for _ in range(4):
            step()
        for number, steps in enumerate(STEPS):
            with warpline.profile(output=folder / f"{name}.{number}.{steps}.wlp"):
                for _ in range(steps):
                    step()
    for name, step in models.items():
        (folder / f"{name}.json").write_text(json.dumps(measure_with_torch(step)))


def compare(reference: Path) -> list[float]:
    """Prints and returns by how much each large line is off, in each recording of one model."""
    theirs: dict[str, float] = json.loads(reference.read_text())
    errors: dict[str, list[float]] = {
        line: [] for line, ns in theirs.items() if ns >= LEAST_SHARE * sum(theirs.values())
    }
    for recording in sorted(reference.parent.glob(f"{reference.stem}.*.wlp")):
        steps = int(recording.name.split(".")[2])
        ours: dict[str, float] = defaultdict(float)
        for caller in warpline.load(recording).callers:
            if frame := caller.frame:
                ours[f"{os.path.basename(frame.file)}:{frame.line}"] += caller.time_ns / steps
        for line, found in errors.items():
            found.append(ours[line] / theirs[line] - 1)
    for line, found in errors.items():
        share = theirs[line] / sum(theirs.values())
        print(f"{reference.stem:<10} {line:<34} {share:>4.0%}", *(f"{e:>+7.1%}" for e in found))
    return [error for found in errors.values() for error in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the recordings")
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(MODELS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - MODELS.keys():
        parser.error(f"there is no model {unknown.pop()}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    record(arguments.models, arguments.folder)
    errors = [error for each in sorted(arguments.folder.glob("*.json")) for error in compare(each)]
    if not errors:
        parser.error("the folder has no recordings, so name a model")
    print(
        f"Of {len(errors)} figures for lines with {LEAST_SHARE:.0%} of the time,"
        f" {sum(abs(error) <= TOLERANCE for error in errors)} are within {TOLERANCE:.0%}."
        f" They range from {min(errors):+.0%} to {max(errors):+.0%}, and their root mean square is"
        f" {math.hypot(*errors) / math.sqrt(len(errors)):.1%}."
    )


if __name__ == "__main__":
    main()
