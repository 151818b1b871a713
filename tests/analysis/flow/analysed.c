#include "analysed.h"

#include "base/text.h"
#include "support/unit.h"

Analysed analyse(const char *body) {
    return analyse_hoisting(body, NULL);
}

Analysed analyse_hoisting(const char *body, WgLaunchInvariance *is_launch_invariant) {
    WgText text = {0};
    wg_text_printf(&text,
                   ".version 8.0 .target sm_90 .func f(); .entry k() {"
                   ".reg .pred %%p<8>; .reg .b32 %%r<16>; .reg .b64 %%rd<8>; .reg .b128 %%q<4>; %s }",
                   body);
    WgError error;
    Analysed analysed = {
        .module = wg_module_parse(&(WgPtxSource){.name = "k.ptx", .text = text.items, .size = text.count}, 1,
                                  &error)};
    wg_text_free(&text);
    if (!analysed.module)
        fail_msg("%s", error.message);
    analysed.function = wg_module_function(analysed.module, "k");
    assert_true(wg_flow_analyse(analysed.function,
                                (WgFlowOptions){.is_launch_invariant = is_launch_invariant}, &analysed.arena,
                                &analysed.flow, &error));
    return analysed;
}

void release(Analysed *analysed) {
    wg_arena_free(&analysed->arena);
    wg_module_free(analysed->module);
}

bool slot_is_live(const WgFlow *flow, uint32_t step, uint32_t slot) {
    return flow->steps[step].live[slot / 64] >> slot % 64 & 1;
}
