// The commit and wait instructions of cp.async, bulk copies and wgmma. The work is already done when they
// run, so they only tell the observer.
#pragma once

#include "sim/machine/op.h"

bool wg_decode_commit(WgDecoder *decoder, WgOp *op, WgAsync async);
// Without an operand, it commits first and waits for every group.
bool wg_decode_wait(WgDecoder *decoder, WgOp *op, WgAsync async);
bool wg_decode_no_effect(WgOp *op);
