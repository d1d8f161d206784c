"""A dataset on the Hugging Face hub, as a folder of the hub's cache."""

import re
from urllib.parse import unquote

from audit.errors import InputError
from audit.storage import Location

SCHEME = "hf://"
_URI = re.compile(r"hf://(?:datasets/)?([^/@]+/[^/@]+)(?:@([^/]+))?/?(.*)")


def downloaded(uri: str) -> tuple[Location, str]:
    """Where the files that it names are, and what to call them."""
    from huggingface_hub import snapshot_download

    if not (named := _URI.fullmatch(uri.rstrip("/"))):
        raise InputError(f"Write {uri} as hf://datasets/OWNER/NAME[@REVISION][/PATH].")
    repository, revision, path = named.groups()
    try:
        folder = snapshot_download(
            repository,
            repo_type="dataset",
            revision=revision and unquote(revision),
            allow_patterns=[path, f"{path}/*"] if path else None,
        )
    except Exception as error:  # the hub's client lets its transport's errors through
        raise InputError(
            f"Cannot get {uri} from Hugging Face or its cache ({type(error).__name__}). Check the "
            "name and the network, and for a gated dataset set HF_TOKEN."
        ) from error
    return Location.parse(folder) / path, f"{repository}/{path}".rstrip("/")
