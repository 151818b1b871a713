"""NVIDIA Warp."""

import os
from pathlib import Path
from typing import Any

import warp

from warpgrind.hooks import replace, sources


def install() -> None:
    cache = os.environ["WARP_CACHE_PATH"]
    if not isinstance(warp.config.lineinfo, bool):
        raise TypeError("warp.config.lineinfo is no switch")
    warp.config.lineinfo = True

    # A script may have chosen its cache by now.
    @replace(warp._src.build, "init_kernel_cache", "path")
    def use_own_cache(original: Any, path: str | None = None) -> None:
        original(cache)

    # Its cache knows a function by its text alone, and would keep the lines of a copy that stood elsewhere.
    @replace(warp._src.context.ModuleHasher, "hash_adjoint", "adj")
    def hash_place_too(original: Any, self: Any, adj: Any) -> bytes:
        return bytes(original(self, adj)) + os.fsencode(f"{adj.filename}:{adj.fun_lineno}")

    # It names the generated file without its folder.
    @replace(warp._src.build, "build_cuda", "cu_path")
    def keep_source(original: Any, cu_path: str, *args: Any, **kwargs: Any) -> Any:
        generated = Path(cu_path)
        generated.write_text(sources.kept(generated.read_text("utf-8"), "warp.cu"), "utf-8")
        return original(cu_path, *args, **kwargs)
