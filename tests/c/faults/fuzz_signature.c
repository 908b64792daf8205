/* A libFuzzer target: its input as a probe's name, a mangled kernel name and a declaration. */
#include "base/alloc.h"
#include "compile/probe/probe.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    static const uint32_t sizes[] = {8, 4, 24, 1};
    char *text = hri_copy_bytes(data, size);
    hri_signature *signature;
    if (!text) return 0;
    if (hri_probe_decode(text, &signature, &(bool){0}) == HR_OK) hri_release(signature);
    if (hri_signature_parse(text, &signature) == HR_OK) hri_release(signature);
    for (size_t count = 1; count <= HRI_COUNT(sizes); count++)
        if (hri_signature_infer(text, sizes, count, &signature) == HR_OK) hri_release(signature);
    free(text);
    return 0;
}
