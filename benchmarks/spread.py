"""How far equal builds differ in latency, by hand and through Enginesmith. Run it again to resume.

usage: python -m benchmarks.spread FOLDER [--model MODEL] [--builds N]

It needs what benchmarks.gpu needs, and a folder of its own.
"""

import argparse
import sys
from pathlib import Path
from statistics import mean, median

from benchmarks.builders import ByHand, export, service
from benchmarks.results import Results, print_table

RACES = 3
WAYS = {"hand": "By hand", "ours": "Enginesmith"}
LAUNCHES = {"Kernel by kernel": (), "As a CUDA graph": ("--graph",)}


def by_hand(folder, name, case):
    hand = ByHand(folder)
    hand.cache(name).unlink(missing_ok=True)
    return hand.build(name, 0, case)["auto"]


def through_service(folder, name, case):
    with service(folder, f"{name}-{case}") as ours:
        return ours.build(name, 0, case, "auto")["seconds"]


def latencies(folder, name, options):
    """Each engine's median over races in fresh processes, which load the engines in different orders."""
    engines = sorted(folder.glob(f"{name}.*.engine"))
    starts = [race * len(engines) // RACES for race in range(RACES)]
    races = [ByHand(folder).race(name, engines[start:] + engines[:start], *options) for start in starts]
    return {case: median(race[case] for race in races) for case in sorted(races[0])}


def rows(launch, latency):
    """Changes from the mean of the engines built by hand."""
    found = {way: [value for case, value in latency.items() if case.startswith(way)] for way in WAYS}
    for way, values in found.items():
        changes = [value / mean(found["hand"]) - 1 for value in values]
        yield [launch, WAYS[way], ", ".join(f"{change:+.1%}" for change in changes), f"{mean(changes):+.1%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--model", default="mobilenet_v2")
    parser.add_argument("--builds", type=int, default=3, help="how many each way")
    parser.add_argument("--torch-python", default=sys.executable)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    step = Results(args.folder / "results.json").measure
    export(args.torch_python, args.folder, {args.model: 1})
    for number in range(args.builds):
        for case, build in ((f"hand{number}", by_hand), (f"ours{number}", through_service)):
            step(f"{args.model} {case}", build, args.folder, args.model, case)
    table = []
    for launch, options in LAUNCHES.items():
        key = f"{args.model} latency of {args.builds}, {launch}"
        table += rows(launch, step(key, latencies, args.folder, args.model, options))
    print_table(["Launched", "Built", "Latency of each engine", "Mean"], table)
