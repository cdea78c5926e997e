import subprocess

import pytest

from tests.harness import ROOT


@pytest.mark.parametrize("recipe", ["arrow_go", "database_sql"])
def test_recipe(gateway, recipe):
    command = ["go", "run", f"./tests/clients/recipes/{recipe}"]
    address = gateway.url.removeprefix("grpc://")
    out = subprocess.check_output([*command, address], cwd=ROOT, text=True)
    assert out == "1 Ada\n2 O'Neil\n"
