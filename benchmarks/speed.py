"""Times the product on this machine, which should be otherwise idle."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

# Each part's module and arguments.
PARTS = {
    "interfaces": ("interfaces",),
    "mpc": ("mpc_peers",),
    "training": ("training_limit",),
    "lp": ("lp_peer",),
    "quick": ("reproduction", "quick"),
    "full": ("reproduction", "full"),
}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all but full"
    )
    parser.add_argument(
        "--publish", action="store_true", help="write to data/results and figures/, not out/speed"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as `reco train` does

    import loky

    from reco.plots.report import Report

    report = Report("full", "out/speed", options.publish)
    for part in options.parts or [name for name in PARTS if name != "full"]:
        module, *arguments = PARTS[part]
        with tempfile.TemporaryDirectory() as cache:
            os.environ["RECO_CACHE"] = cache
            table = import_module(module).measure(*arguments)
        report.add(f"speed_{part}", table, (), label=f"Measured on {loky.cpu_count()} cores: {_processor()}")
        print(table.to_string(index=False, float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    main()
