"""Packs a directory as a wheel: `pack.py DIRECTORY WHEEL`."""

import base64
import hashlib
import sys
import zipfile
from pathlib import Path


def pack(root: Path, output: Path) -> None:
    (info,) = root.glob("*.dist-info")
    record = f"{info.name}/RECORD"
    lines = []
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as wheel:
        for file in sorted(path for path in root.rglob("*") if path.is_file()):
            name = file.relative_to(root).as_posix()
            content = file.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
            lines.append(f"{name},sha256={digest.decode().rstrip('=')},{len(content)}\n")
            wheel.write(file, name)
        wheel.writestr(record, "".join(lines) + f"{record},,\n")


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
