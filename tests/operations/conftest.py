import numpy as np
import pytest

from .files import MANY, write_table


@pytest.fixture
def folder(tmp_path):
    """Holds the sources lake and depot."""
    write_table(tmp_path / "lake", "sales", id=[1, 2, 3], region=["eu", "us", "eu"])
    write_table(tmp_path / "depot", "parts", id=[7])
    return tmp_path


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    source = tmp_path_factory.mktemp("large")
    write_table(source, "numbers", id=np.arange(MANY), twice=np.arange(MANY) * 2)
    return source
