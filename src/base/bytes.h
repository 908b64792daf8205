/* Digests, and the encoding of what is saved. */
#ifndef HRI_BASE_BYTES_H
#define HRI_BASE_BYTES_H

#include <string.h>

#include "base/text.h"

/* Against accident, not against an attacker: whoever can write the cache can run code anyway. */
typedef struct hri_digest {
    uint64_t words[2];
} hri_digest;

hri_digest hri_hash(const void *bytes, size_t size);

static inline bool hri_digest_equal(hri_digest a, hri_digest b) {
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

void hri_put_number(hri_text *out, uint64_t number);
void hri_put_digest(hri_text *out, hri_digest digest);

/* With its size before it and a NUL after it, so that a reader can use it in place. */
void hri_put_bytes(hri_text *out, const void *bytes, size_t size);
void hri_put_string(hri_text *out, const char *string);

/* Appends the digest of all that is there. */
void hri_put_seal(hri_text *out);

/* Once a read fails, `is_bad` stays set, and every read gives zero or "". */
typedef struct hri_reader {
    const char *at;
    size_t left;
    bool is_bad;
} hri_reader;

/* A reader of the bytes before the seal; a bad one if the seal does not match. */
hri_reader hri_read_sealed(const void *bytes, size_t size);

/* A number above `most` is a failure. */
uint64_t hri_get_number(hri_reader *in, uint64_t most);
hri_digest hri_get_digest(hri_reader *in);
const char *hri_get_bytes(hri_reader *in, size_t *size);
const char *hri_get_string(hri_reader *in);

#endif
