"""Enginesmith against TensorRT by hand, in FP16 on one GPU. Run it again to resume.

usage: python -m benchmarks.gpu FOLDER [--new MODEL...] [--all-cases MODEL...] [--level N]

Runs at several levels can share a folder, and so their baselines.
It needs ENGINESMITH_TENSORRT_PYTHON, and a Python with torch and torchvision to export the models.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.builders import ByHand, export, service
from benchmarks.results import Results, print_table

MODELS = ["resnet50", "mobilenet_v2", "ssd300", "vit_b_16", "bert6", "gpt6"]
SEEDS = 4


def measure(name, all_cases, folder, level, step):
    hand = ByHand(folder)
    step(f"{name} hand new", hand.build, name, 0, "hand")
    if all_cases:
        step(f"{name} hand retrained", hand.build, name, 1, "hand-retrained")
    if level is not None:
        step(f"{name} hand level {level}", hand.build, name, 0, f"hand-{level}", level)

    with service(folder, f"{name}-{level}", level) as ours:

        def case(kind, seed, check, rested=True):
            step(f"{name} {kind} {check} {level}", ours.build, name, seed, kind, check, rested)

        for check in ("auto", "off") if all_cases else ("auto",):
            case("new", 0, check)
            if all_cases:
                case("same", 0, check, rested=False)
                ours.await_chores()
                case("retrained", 1, check)
                case("back-to-back", 2, check, rested=False)
        if all_cases:
            step(f"{name} burst {level}", ours.burst, name, SEEDS - 1)
    engines = sorted(folder.glob(f"{name}.*.engine"))
    step(f"{name} latency of {len(engines)}", hand.race, name, engines)


def report(results):
    races = {key.split()[0]: latency for key, latency in results.items() if " latency " in key}
    rows = []
    for key, found in results.items():
        match key.split():
            case [name, "hand", "level", level]:
                case, check, engine, seconds = "new, by hand", "auto", f"hand-{level}", found["auto"]
            case [name, case, "auto" | "off" as check, level]:
                engine, seconds = f"{case}-{check}-{level}", found["seconds"]
            case _:
                continue
        if engine in (latency := races.get(name, {})):
            hand = results[f"{name} hand {'new' if case.startswith('new') else 'retrained'}"][check]
            change = latency[engine] / latency["hand"] - 1
            figures = [f"{hand:.1f} s", f"{seconds:.2f} s", f"{hand / seconds:.1f}x", f"{change:+.1%}"]
            level = "default" if level == "None" else level
            rows.append([name, level, case, check, found.get("reuse", ""), *figures])
    print_table(["Model", "Level", "Case", "Check", "Reuse", "Baseline", "Time", "Gain", "Latency"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--new", nargs="*", default=MODELS, help="models to build as never seen")
    parser.add_argument("--all-cases", nargs="*", default=["resnet50", "bert6"], help="models for every case")
    parser.add_argument(
        "--level", type=int, help="our optimization level; the product's default if not given"
    )
    parser.add_argument("--torch-python", default=sys.executable)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    results = Results(args.folder / "results.json")
    seeds = dict.fromkeys(args.new, 1) | dict.fromkeys(args.all_cases, SEEDS)
    export(args.torch_python, args.folder, seeds)
    for name in seeds:
        measure(name, name in args.all_cases, args.folder, args.level, results.measure)
    report(results)
