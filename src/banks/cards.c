// Sizes are from NVIDIA's data sheets; those that the H100 shares with an H200 are checked in
// tests/host/cuda. bench/programs/unit_rates.cu measures the rates.
#include "banks/cards.h"

#include "base/bits.h"

static const WgCard cards[] = {
    {75, "Tesla T4", 40, 16, 4, 256, 1590, 5001, "T4", 320, 2, 512, false},
    {80, "NVIDIA A100", 108, 40, 40, 5120, 1410, 1215, "A100", 1555, 32, 1024, false},
    {86, "NVIDIA GeForce RTX 3090", 82, 24, 6, 384, 1695, 9751, "RTX 3090", 936, 2, 512, false},
    {89, "NVIDIA GeForce RTX 4090", 128, 24, 72, 384, 2520, 10501, "RTX 4090", 1008, 2, 512, false},
    {90, "NVIDIA H100", 132, 80, 50, 5120, 1980, 2619, "H200", 4300, 64, 2048, true},
    {100, "NVIDIA B200", 148, 180, 126, 8192, 1965, 3996, "B200", 8000, 64, 4096, false},
    {120, "NVIDIA GeForce RTX 5090", 170, 32, 96, 512, 2407, 14001, "RTX 5090", 1792, 2, 512, false},
};

const WgCard *wg_card_for(uint32_t sm) {
    const WgCard *found = NULL;
    for (size_t i = 0; i < WG_COUNT(cards) && cards[i].sm <= sm; i++)
        found = &cards[i];
    return found;
}
