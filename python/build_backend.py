"""The build backend (PEP 517) through which `pip install .` calls scripts/wheel.

With the setting `build-dir`, it packs that finished CMake build instead of making a portable one.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path


class UnsupportedOperation(Exception):
    """Tells a frontend to build the wheel straight from the checkout."""


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    build = (config_settings or {}).get("build-dir")
    command = ["scripts/pack-wheel", build] if build else ["scripts/wheel"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, folder], check=True)
        (wheel,) = Path(folder).iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    raise UnsupportedOperation("warpline has no source distribution. Build a wheel instead.")
