/* A libFuzzer target: what the cache reads, sealed first so that damage gets past the checksum. */
#include "base/alloc.h"
#include "base/bytes.h"
#include "compile/image/image.h"

static hri_image *restore(hri_text *bytes) {
    hri_image *image = NULL;
    hri_put_seal(bytes);
    if (hri_image_restore(bytes->data, bytes->size, &image) != HR_OK) image = NULL;
    hri_text_free(bytes);
    return image;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    hri_text sealed = {0};
    hri_text_add(&sealed, "\x89Headrace");
    hri_put_number(&sealed, 1);
    hri_text_append(&sealed, data, size);
    hri_image *image = restore(&sealed), *again = NULL;
    char *saved = NULL;
    const hri_symbol *symbol;
    if (!image) return 0;
    (void)hri_image_find(image, "k", true, &symbol);
    if (hri_image_save(image, &saved, &size) != HR_OK ||
        hri_image_restore(saved, size, &again) != HR_OK)
        abort();
    free(saved);
    hri_release(again);
    hri_release(image);
    return 0;
}
