// All that the handler of an instruction needs: decoding, registers, memory and definedness.
#pragma once

#include "sim/machine/block.h"
#include "sim/machine/decode.h"
#include "sim/machine/definedness/definedness.h"
#include "sim/machine/memory/address.h"
#include "sim/machine/registers/access.h"
