"""Tells hatchling what the wheels hold beside Python code.

scripts/wheel sets RETRYLENS_PLATFORM to OS/ARCH, or to "any" for the hooks alone. Without it,
this is an installation from source, for the machine that it runs on.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig
from hatchling.metadata.plugin.interface import MetadataHookInterface

HERE = Path(__file__).resolve().parent
CHOSEN = os.environ.get("RETRYLENS_PLATFORM")
ENGINE = "retrylens-engine"

# The binary links glibc, to load the engine. Go 1.26 needs macOS 12.
TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


def this_platform() -> str:
    machine = platform.machine()
    return f"{sys.platform}/{dict(x86_64='amd64', aarch64='arm64').get(machine, machine)}"


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        version = subprocess.check_output([HERE / "version"], text=True).strip()
        metadata["version"] = version
        if metadata["name"] != ENGINE:
            # From source no engine wheel is at hand, and pip would ask an index for a stranger's.
            engine = (
                f"{ENGINE}=={version}; sys_platform == 'linux' and platform_machine == 'x86_64'"
            )
            metadata["optional-dependencies"] = {"server": [engine] if CHOSEN else []}


class Contents(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = Path(tempfile.mkdtemp())
        if self.metadata.name == ENGINE:
            self.add_engine(build_data)
        elif CHOSEN != "any":
            self.add_binary(CHOSEN or this_platform(), build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.stage)

    def add_binary(self, target: str, build_data: dict[str, Any]) -> None:
        if target not in TAGS:
            sys.exit(f"No binary is built for {target}. Install sdk/python for the hooks alone.")
        subprocess.run([HERE / "binary", target, self.stage], check=True)
        build_data.update(
            pure_python=False,
            tag=f"py3-none-{TAGS[target]}",
            shared_scripts={str(self.stage / "retrylens"): "retrylens"},
            extra_metadata={str(self.stage / "licences"): "licences"},
        )

    def add_engine(self, build_data: dict[str, Any]) -> None:
        # The binary, in the environment's bin, looks in ../lib/retrylens.
        build_data.update(
            pure_python=False,
            tag=f"py3-none-{TAGS['linux/amd64']}",
            shared_data={os.environ["RETRYLENS_ENGINE_LIBRARY"]: "lib/retrylens/libchdb.so"},
            extra_metadata={
                str(HERE.parent / "LICENSE"): "LICENSE",
            },
        )
