#include "host/device/sample.h"

#include "base/hash.h"

bool wg_sample_has(const WgSample *sample, uint64_t index) {
    return wg_map_get(&sample->chosen, &index, sizeof index);
}

static bool offer(WgSample *sample, uint64_t count, uint64_t index) {
    return sample->chosen.count == count || wg_map_put(&sample->chosen, &index, sizeof index, sample);
}

// Boundary cases hide where a coordinate is at its start or its end. Offers each place that has `middles`
// coordinates halfway and the others at an end.
static bool offer_landmarks(WgSample *sample, WgDim3 grid, uint64_t count, unsigned middles) {
    enum { START, END, MIDDLE, CHOICES };
    const uint32_t sizes[3] = {grid.z, grid.y, grid.x};
    for (unsigned landmark = 0; landmark < CHOICES * CHOICES * CHOICES; landmark++) {
        uint64_t index = 0;
        unsigned halfway = 0;
        for (unsigned axis = 0, rest = landmark; axis < 3; axis++, rest /= CHOICES) {
            const uint32_t at[CHOICES] = {[START] = 0, [END] = sizes[axis] - 1, [MIDDLE] = sizes[axis] / 2};
            index = index * sizes[axis] + at[rest % CHOICES];
            halfway += rest % CHOICES == MIDDLE;
        }
        if (halfway == middles && !offer(sample, count, index))
            return false;
    }
    return true;
}

bool wg_sample_choose(WgSample *sample, WgDim3 grid, uint64_t count, uint64_t seed) {
    uint64_t total = wg_volume(grid);
    bool ok = offer(sample, count, 0) && offer(sample, count, total - 1);
    for (unsigned middles = 0; ok && middles < 3; middles++)
        ok = offer_landmarks(sample, grid, count, middles);
    while (ok && sample->chosen.count < count)
        ok = offer(sample, count, wg_random(&seed) % total);
    return ok;
}

void wg_sample_free(WgSample *sample) {
    wg_map_free(&sample->chosen);
}
