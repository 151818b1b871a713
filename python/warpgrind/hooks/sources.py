"""Frameworks compile from temporary files. A finding can quote its line only if a copy stays."""

import hashlib
import os
import tempfile

from warpgrind import installation


def kept(source: str, name: str, folder: str = "sources") -> str:
    """The source with a first line that leads to a lasting copy. Its path depends on nothing but the text."""
    text = source.encode(errors="surrogateescape")
    parent = installation.cache_folder(f"{folder}/{hashlib.sha256(text).hexdigest()[:16]}")
    if not (parent / name).exists():
        with tempfile.NamedTemporaryFile(dir=parent, delete=False) as copy:
            copy.write(text)
        os.replace(copy.name, parent / name)
    quoted = str(parent / name).replace("\\", "\\\\").replace('"', '\\"')
    return f'#line 1 "{quoted}"\n{source}'
