"""TileLang generates CUDA with no trace of the Python lines, so its findings quote that CUDA."""

from typing import Any

from tilelang.contrib import nvcc

from warpgrind.hooks import replace, sources


def install() -> None:
    @replace(nvcc, "compile_cuda", "code")
    def keep_source(original: Any, code: str, *args: Any, **kwargs: Any) -> Any:
        return original(sources.kept(code, "tilelang.cu"), *args, **kwargs)
