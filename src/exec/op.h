// All that the handler of an instruction needs: decoding, registers, memory and definedness.
#pragma once

#include "exec/block.h"
#include "exec/memory/address.h"
#include "exec/memory/taint.h"
#include "exec/program.h"
#include "exec/registers/access.h"
