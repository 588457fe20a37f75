import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.bench import Bench


def main():
    modules = {
        module.name: importlib.import_module(f"{suites.__name__}.{module.name}")
        for module in pkgutil.iter_modules(suites.__path__)
    }
    usual = [name for name, module in modules.items() if not getattr(module, "ONLY_WHEN_NAMED", False)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Exits with 1 if a target is missed.")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(modules)}; default: {', '.join(usual)}")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the size of a large file or store")
    arguments = parser.parse_args()
    missed = 0
    with tempfile.TemporaryDirectory(prefix="lead-pipeline-benchmarks-") as scratch:
        bench = Bench(Path(scratch), arguments.rows)
        for name in arguments.suites or usual:
            print(f"\n{name}: {modules[name].__doc__.splitlines()[0]}", flush=True)
            for figure in modules[name].measure(bench):
                bounds = [("at most", figure.at_most), ("at least", figure.at_least)]
                target = ", ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
                verdict = target and f"{target}: {'met' if figure.is_met else 'MISSED'}"
                print(f"  {figure.name:<66} {figure.value:>10,.2f} {figure.unit:<8} {verdict}", flush=True)
                missed += not figure.is_met
    sys.exit(bool(missed))


main()
