"""A client for Flightgate. `flightgate.spark` and `flightgate.ray` read into those engines."""

from importlib import import_module
from types import ModuleType

from ._batches import Batch
from ._client import Connection, connect, read_table
from ._errors import Error, UnavailableError
from ._follow import Epoch
from ._partition import Partition
from ._plan import Plan
from ._reader import Reader
from ._sql import quote_name

__all__ = [
    "Batch",
    "Connection",
    "Epoch",
    "Error",
    "Partition",
    "Plan",
    "Reader",
    "UnavailableError",
    "connect",
    "quote_name",
    "read_table",
]


def __getattr__(name: str) -> ModuleType:
    # The engines are optional, and slow to import.
    if name in ("ray", "spark"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
