"""The build back end (PEP 517) through which pip installs Verbatim from its source."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

NAME = "verbatim_mpi"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if shutil.which("cargo") is None:
        sys.exit(
            "error: building Verbatim needs Rust, and there is no cargo in PATH\n"
            "  help: install it from https://rustup.rs, or install a wheel of Verbatim"
        )
    # The wheel is packed by python3, and this may be the only one.
    path = os.pathsep.join([os.environ["PATH"], os.path.dirname(sys.executable)])
    with tempfile.TemporaryDirectory() as output:
        command = ["cargo", "xtask", "wheel", "--native", "--out", output]
        status = subprocess.call(command, env={**os.environ, "PATH": path})
        if status != 0:
            sys.exit(status)
        (wheel,) = Path(output).iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Archives the files that git tracks."""
    version = re.findall(r'^version = "(.+)"', Path("Cargo.toml").read_text(), re.MULTILINE)[0]
    top = f"{NAME}-{version}"
    metadata = f"Metadata-Version: 2.2\nName: {NAME}\nVersion: {version}\n".encode()
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        for file in os.fsdecode(subprocess.check_output(["git", "ls-files", "-z"])).split("\0")[
            :-1
        ]:
            archive.add(file, f"{top}/{file}")
        entry = tarfile.TarInfo(f"{top}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return f"{top}.tar.gz"
