"""The models whose own weights ship in the wheel, each over a pinned public backbone."""

from pathlib import Path
from typing import NamedTuple


class Bundle(NamedTuple):
    """The public backbone that a bundled model's weights belong to."""

    backbone: str
    revision: str
    # Of every release's weights, oldest first, so that a run begun with older ones can go on.
    fingerprints: tuple[str, ...]


_MINILM = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
DEFAULT_MODEL = "hiergnn-bart-cnn"
BUNDLES = {
    DEFAULT_MODEL: Bundle(
        "facebook/bart-large-cnn",
        "37f520fa929c961707657b28798b30c003dd100b",
        ("729a24bb3f49ee37", "0f230ab9a3ac107c", "f75765e69b088ffb"),
    ),
    "attngcn-news": Bundle(*_MINILM, ("803035c664fdee15",)),
    "attngcn-documents": Bundle(
        *_MINILM, ("7067156519de30a7", "94c25a19ebe20438", "b3cb425a6e15f65d")
    ),
}
_NEWS = "abisee/cnn_dailymail"
TRAINING_DATA = {
    DEFAULT_MODEL: (_NEWS, "gum", "scidtb"),
    "attngcn-news": (_NEWS,),
    "attngcn-documents": (_NEWS, "elife", "scisummnet", "ami", "ectsum", "cuad"),
}
BUNDLES_FOLDER = Path(__file__).parents[1] / "bundles"
WEIGHTS_NAME = "weights.safetensors"


def bundle_folder(name: str) -> Path:
    """Return the folder that holds a bundled model's config and weights."""
    return BUNDLES_FOLDER / name


class BundledName(str):
    """Means the bundled model, even where a local folder has its name."""


def is_bundled(name: object) -> bool:
    """Tell whether `name` means a bundled model. A local folder of the same name wins."""
    known = isinstance(name, str) and name in BUNDLES
    return known and (isinstance(name, BundledName) or not Path(str(name)).is_dir())


def pinned_revision(backbone: str) -> str | None:
    """Return the commit at which a bundled model uses this backbone, if one does."""
    return next((each.revision for each in BUNDLES.values() if each.backbone == backbone), None)


def is_older_bundle(fingerprint: str | None, newer: str | None) -> bool:
    """Tell whether two fingerprints are of one bundled model, the first from an earlier release."""
    known = (each.fingerprints for each in BUNDLES.values())
    return any(newer in each and fingerprint in each[: each.index(newer)] for each in known)
