// The words of an `uncoalesced` note.
#pragma once

#include "results/finish/cost_text.h"
#include "results/record/record.h"

// Whether it takes at least twice its ideal sectors.
bool wg_is_uncoalesced(const WgGlobalSite *site);
void wg_word_sectors(WgCostText *text, const WgRecord *record, const WgFinding *finding);
