// Has NVRTC and nvJitLink leave line information in what they compile, so that a cubin holds its PTX, and
// keeps the source that a program gives as a string, so that findings can quote it.
//
// Programs mostly take these functions from a handle of their own, where no preloaded library gets between.
// So the compiler's own table of symbols is made to name wrappers, and its code stays as it is.
#pragma once

// For each object as it is loaded, with an address inside it, before its constructors. If this cannot be
// done, the compilers work as they always do.
void wg_wrap_compilers(const void *address);
