#!/usr/bin/env python3
"""Prints the table of docs/cluster.md: how a formula expects models to scale over many GPUs.

The splits, fusion depths and halos come from `cusim check`, so this needs no GPU and no MPI.
"""

import argparse
import math
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
GPU_COUNTS = (8, 32, 128, 512)
LATENCY = 1e-4  # seconds for an exchange

# A config, its grid, and one H100's untuned rate in cells a second, from docs/performance.md.
MODELS = [
    ("conv3.cfg", [131072] * 2, 2619e9),
    ("heat3d.cfg", [3072] * 3, 1331e9),
    ("apps/maxwell3d.cfg", [2048] * 3, 112e9),
    ("apps/mhd3d.cfg", [1024] * 3, 2.66e9),
]


def numbers(pattern: str, plan: str) -> list[int]:
    return [int(word) for found in re.findall(pattern, plan) for word in found.split(" x ")]


def efficiency(plan: str, rate: float, bandwidth: float) -> float:
    block = numbers(r"with blocks of (.*)", plan)
    step = plan[plan.index("each step") : plan.index("each sample")]
    exchanges = step.count("compute") / max(numbers(r"fusion depth (\d+)", step), default=1)
    halos = {axis: int(depth) for depth, axis in re.findall(r"(\d+) deep along (\w)", plan)}
    # A rank is taken to have neighbours on both sides of each axis that is cut.
    held = [cells + 2 * halos.get(axis, 0) for cells, axis in zip(block, "xyz")]
    share = math.prod(held) / math.prod(block) - 1
    alone = math.prod(block) / rate
    messages = exchanges * LATENCY + numbers(r"\((\d+) bytes\)", plan)[0] / bandwidth
    return alone / (max(alone * (1 - share / 2), messages) + 2 * share * alone)


def check(program: Path, config: str, size: list[int], split: str) -> str:
    """The plan, or nothing if the blocks would be too thin."""
    command = [str(program), "check", str(HERE / config), "--backend=cuda", "--tune=off"]
    command += [f"--set=grid.size={size}", f"--split={split}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "cannot cut" not in done.stderr:
        done.check_returncode()
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cusim", type=Path, default=HERE.parent / "build/cusim")
    program = parser.parse_args().cusim
    print("| Model | Cut into | B, GB/s |", " | ".join(f"{n} GPUs" for n in GPU_COUNTS), "|")
    print("|---" * (3 + len(GPU_COUNTS)) + "|")
    for config, size, rate in MODELS:
        title = f"`{Path(config).stem}`, {size[0]}{'²³'[len(size) - 2]}"
        for cut, prefix, bandwidths in (
            ("slabs", "1," * (len(size) - 1), [12]),
            ("blocks", "", [12, 50]),
        ):
            plans = [check(program, config, size, f"{prefix}{count}") for count in GPU_COUNTS]
            for bandwidth in bandwidths:
                shares = [
                    f"{efficiency(plan, rate, 1e9 * bandwidth):.0%}" if plan else "too thin"
                    for plan in plans
                ]
                print(f"| {title} | {cut} | {bandwidth} |", " | ".join(shares), "|", flush=True)
                title = ""


if __name__ == "__main__":
    main()
