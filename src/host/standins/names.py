"""usage: names.py INCLUDE OUTPUT      writes the sources that give the stand-in all of CUDA's names
       names.py INCLUDE --others INCLUDE...   prints other_releases.txt: what the first headers lack of the others

Every function that a toolkit declares and the stand-in does not define is refused by name. Each name for per-thread
streams that it does not define leads to the plain one; see cuda/per_thread.h.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

HEADERS = """cuda_runtime_api.h cuda_profiler_api.h cuda.h cudaProfiler.h cuda_gl_interop.h cudaGL.h cuda_egl_interop.h
    cudaEGL.h cuda_vdpau_interop.h cudaVDPAU.h cudaTypedefs.h cublas_api.h cublasLt.h cublasXt.h cublas.h curand.h"""
DECLARED = re.compile(r"(?:CUDAAPI|CUDARTAPI|CUBLASWINAPI|CURANDAPI)\s+(cu\w+) *\(|[ (](cu[A-Z]\w+_v\d)\b")
PER_THREAD = re.compile(r"API_PT(SZ|DS)\((cu\w+)")
# The release in which a revision of a driver call came is in the name of its pointer's type.
REVISION = re.compile(r"\* *PFN_(cu\w+?)_v(\d{4,5})\)")
# CUDA 13 gave the plain name to the latest revision of these functions.
RENAMED = """cudaEventElapsedTime_v2 cudaGraphAddDependencies_v2 cudaGraphAddNode_v2 cudaGraphGetEdges_v2
    cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependentNodes_v2 cudaGraphRemoveDependencies_v2 cudaMemAdvise_v2
    cudaMemPrefetchAsync_v2 cudaStreamGetCaptureInfo_v3 cudaStreamUpdateCaptureDependencies_v2"""


def read_headers(include: Path) -> set[str]:
    """Names of functions, and `NAME@RELEASE` for each revision of a driver call."""
    text = "".join(
        (include / name).read_text(errors="replace") for name in HEADERS.split() if (include / name).exists()
    )
    names = {plain or revised for plain, revised in DECLARED.findall(text)}
    names |= {f"{name}_pt{kind.lower()}" for kind, name in PER_THREAD.findall(text)}
    return names | {f"{name}@{release}" for name, release in REVISION.findall(text)}


def revisions_of(facts: set[str]) -> dict[str, list[int]]:
    revisions = defaultdict(list)
    for name, _, release in sorted(fact.partition("@") for fact in facts if "@" in fact):
        revisions[name].append(int(release))
    return {name: sorted(releases) for name, releases in revisions.items()}


def sources(facts: set[str]) -> dict[str, list[str]]:
    revisions = revisions_of(facts)
    names = {fact for fact in facts if "@" not in fact} | {"__cudaLaunchKernel", "__cudaLaunchKernel_ptsz"}
    names |= {f"{name}_v{i + 1}" if i else name for name, releases in revisions.items() for i in range(len(releases))}
    names = {name for name in names if name.removesuffix("_ptsz") not in RENAMED.split()}
    per_thread = sorted(name for name in names if name.endswith(("_ptsz", "_ptds")) and name[:-5] in names)
    calls = sorted(name for name in names if not name.endswith(("_ptsz", "_ptds")))
    aliases = [
        f"{call}{suffix} = DEFINED({call}{suffix}) ? {call}{suffix} : {call};"
        for call in calls
        for suffix in ("_ptsz", "_ptds")
        if not call.startswith(("cublas", "curand"))
    ]
    aliases += [f"{old}{suffix} = {old[:-3]}{suffix};" for old in RENAMED.split() for suffix in ("", "_ptsz")]
    return {
        "refusals.c": ['#include "host/cuda/refusal.h"', *(f"WG_REFUSE_UNLESS_DEFINED({call})" for call in calls)],
        "per_thread_versions.c": [
            '#include "host/cuda/per_thread.h"',
            *(f"WG_PER_THREAD_VERSION({name}, {name[:-5]})" for name in per_thread),
        ],
        "aliases.ld": aliases,
        "revisions.c": [
            '#include "host/cuda/driver/revisions.h"',
            "const WgRevisions wg_revisions[] = {",
            *(f'{{"{name}", {{{", ".join(map(str, releases))}}}}},' for name, releases in sorted(revisions.items())),
            "};",
            f"const size_t wg_revisions_count = {len(revisions)};",
        ],
        # Never run: the preloaded names come first, and a jump to them is written over the start of each.
        "cublas_names.c": [
            f'__attribute__((visibility("default"))) void {call}(void) {{ __asm__(".skip 16"); __builtin_trap(); }}'
            for call in calls
            if call.startswith("cublas")
        ],
    }


def main(include: str, output: str, *others: str) -> None:
    facts = read_headers(Path(include))
    if output == "--others":
        print("# What other toolkits from 12.0 on declare and CUDA 13.0 does not, as names.py prints it.")
        print(*sorted(set().union(*(read_headers(Path(other)) for other in others)) - facts), sep="\n")
        return
    facts |= set(Path(__file__).with_name("other_releases.txt").read_text().splitlines()[1:])
    for name, lines in sources(facts).items():
        path, text = Path(output, name), "\n".join(lines) + "\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
