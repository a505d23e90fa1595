import argparse
import platform
from importlib import import_module
from pathlib import Path

from treemelt.core.cores import usable_cores

NAMES = (
    "sampling",
    "gpu",
    "scoring",
    "syntax",
    "dependencies",
    "search",
    "serving",
    "preflight",
    "sharing",
    "commands",
    "calls",
    "large",
    "encoder",
)

if __name__ == "__main__":
    options = argparse.ArgumentParser(
        description="Run each benchmark on an otherwise idle machine."
    )
    options.add_argument("data", type=Path, help="folder of treebanks and texts")
    options.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    arguments = options.parse_args()
    print(f"{platform.machine()}, {usable_cores()} cores")
    for name in arguments.names:
        import_module(f"benchmarks.{name}").main(arguments.data)
