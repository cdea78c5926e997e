"""Puts the gateway's binary into the wheel, as the command `flightgate`.

FLIGHTGATE_WHEEL_BINARY names the binary, or is `none` for the client alone. If it is
unset, the binary is built from the checkout, provided that Go is installed. The
folder `licenses` beside the binary holds the notices of what it links, and goes in too.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The libraries that every manylinux system has.
_SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so|ld-linux).*")
# For each manylinux_2_N, the newest GLIBCXX_3.4.M that its systems all have.
_NEWEST_GLIBCXX = {17: 19, 24: 22, 28: 24, 31: 28, 34: 29, 35: 30, 39: 33}


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        given = os.environ.get("FLIGHTGATE_WHEEL_BINARY")
        if given == "none" or version == "editable":
            return
        binary = Path(given).resolve(strict=True) if given else self._build()
        if binary is None:
            self.app.display_warning("Without Go and a checkout, this is the client alone.")
            return
        build_data["shared_scripts"][str(binary)] = "flightgate"
        if (licenses := binary.with_name("licenses")).is_dir():
            place = f"flightgate-{self.metadata.version}.dist-info/licenses"
            build_data["force_include"][str(licenses)] = place
        else:
            self.app.display_warning("Do not pass this wheel on: it lacks the licence notices.")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{_platform_tag(binary)}"

    def _build(self) -> Path | None:
        checkout = Path(self.root).parent
        if not (checkout / "cmd" / "flightgate").is_dir() or not shutil.which("go"):
            return None
        subprocess.run(["make", "release", "licenses", "DIST=dist"], cwd=checkout, check=True)
        return checkout / "dist" / "flightgate"


def _platform_tag(binary: Path) -> str:
    """Claims no more systems than the binary is known to run on."""
    if sys.platform == "darwin":
        return f"macosx_{platform.mac_ver()[0].split('.')[0]}_0_{platform.machine()}"
    native = re.sub(r"[-.]", "_", sysconfig.get_platform())
    if not native.startswith("linux_") or not shutil.which("objdump"):
        return native
    headers = subprocess.check_output(["objdump", "-p", binary], text=True)
    glibc = manylinux_floor(headers)
    return native.replace("linux", f"manylinux_2_{glibc}") if glibc else native


def manylinux_floor(headers: str) -> int | None:
    """Returns the least N for which manylinux_2_N has all that `objdump -p` asks for."""
    libraries = re.findall(r"NEEDED\s+(\S+)", headers)
    glibc = [int(minor) for minor in re.findall(r"\bGLIBC_2\.(\d+)", headers)]
    glibcxx = max(map(int, re.findall(r"\bGLIBCXX_3\.4\.(\d+)", headers)), default=0)
    enough = [floor for floor, newest in _NEWEST_GLIBCXX.items() if newest >= glibcxx]
    if not glibc or not enough or not all(map(_SYSTEM_LIBRARY.fullmatch, libraries)):
        return None
    return max(*glibc, enough[0])
