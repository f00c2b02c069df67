"""What Inference Endpoints needs beside a model: a handler, and this package to install."""

import base64
import hashlib
import re
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from hf_hiergnn.checkpoints.base.catalog import DEFAULT_MODEL

_HANDLER = """\
\"\"\"The custom handler of Inference Endpoints.\"\"\"

from hf_hiergnn.serving import EndpointHandler

__all__ = ["EndpointHandler"]
"""
_WHEEL = "Wheel-Version: 1.0\nGenerator: hiergnn\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_endpoint_files(folder: Path) -> str:
    """Write the handler, its requirements and a wheel of this package. Return the wheel's name."""
    # PyPI takes no local versions, so no stranger's package there can stand in for this wheel.
    installed = distribution("hf-hiergnn")
    version = f"{installed.version.partition('+')[0]}+export"
    (folder / "handler.py").write_text(_HANDLER, encoding="utf-8")
    requirements = f"--find-links .\nhf-hiergnn=={version}\n"
    (folder / "requirements.txt").write_text(requirements, encoding="utf-8")

    package, name = Path(__file__).parents[1], f"hf_hiergnn-{version}"
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in sorted(package.rglob("*"))
        # The default model's weights are most of the package, and an endpoint has its own.
        if path.is_file()
        and not {"__pycache__", DEFAULT_MODEL} & set(path.relative_to(package).parts)
    }
    metadata = re.sub(
        r"(?m)^Version: .*", f"Version: {version}", installed.read_text("METADATA") or "", count=1
    )
    files |= {
        f"{name}.dist-info/METADATA": metadata.encode(),
        f"{name}.dist-info/WHEEL": _WHEEL.encode(),
    }
    licenses = [f"licenses/{each}" for each in installed.metadata.get_all("License-File", [])]
    for path in (*licenses, "entry_points.txt"):
        files[f"{name}.dist-info/{path}"] = (installed.read_text(path) or "").encode()
    record = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in files.items()]
    files[f"{name}.dist-info/RECORD"] = "".join([*record, f"{name}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        for path, data in files.items():
            wheel.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
    return Path(str(wheel.filename)).name


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
