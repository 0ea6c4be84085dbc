#include "kernels/cuda/fused.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

Fused *fused_plan(Gpu *gpu, const Sweep *sweep, int limit, int *depth, Text *why_not) {
    text_add(why_not, "no fused kernel fits");
    return NULL;
}
void fused_describe(const Fused *fused, Text *line) {
}
void fused_emit(const Fused *fused, Text *source) {
}
Status fused_compile(Fused *fused, Error *error) {
    return STATUS_OK;
}
Status fused_fit(Fused *fused, int64_t remaining, int *depth, Error *error) {
    return STATUS_OK;
}
Status fused_launch(Fused *fused, const Launch *launch, Error *error) {
    return STATUS_OK;
}
void fused_free(Fused *fused) {
}
