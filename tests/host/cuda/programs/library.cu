#include "column.cuh"

// Runs among the library's constructors.
static const int early = launch_column();

extern "C" int from_library() { return early + launch_column(); }
