"""The workloads, each written once for both libraries. Each module lists its ROWS."""

import importlib
import pkgutil

from benchmarks.comparison.row import AnyRow


def all_rows() -> list[AnyRow]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return [row for name in names for row in importlib.import_module(f"{__name__}.{name}").ROWS]
