#include "base/bytes.h"

enum { LANES = 4, BLOCK = LANES * sizeof(uint64_t) };

/* A bijection, so that a change to one word always reaches the end. */
static uint64_t mix(uint64_t value) {
    value *= 0x9e3779b97f4a7c15u;
    value ^= value >> 29;
    value *= 0xbf58476d1ce4e5b9u;
    return value ^ (value >> 32);
}

/* Each word enters two lanes, so a collision must hold in 128 bits at once. */
static void absorb(uint64_t *lanes, const uint64_t *words) {
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = mix(lanes[i] ^ words[i]) + words[(i + 1) % LANES];
}

hri_digest hri_hash(const void *bytes, size_t size) {
    uint64_t lanes[LANES] = {1, 2, 3, 4}, words[LANES];
    const char *at = bytes;
    size_t left = size;
    for (; left >= BLOCK; at += BLOCK, left -= BLOCK) {
        memcpy(words, at, sizeof words);
        absorb(lanes, words);
    }
    memset(words, 0, sizeof words);
    if (left) memcpy(words, at, left);
    absorb(lanes, words);
    hri_digest digest = {{size, ~(uint64_t)size}};
    for (size_t i = 0; i < LANES; i++) {
        digest.words[0] = mix(digest.words[0] + mix(lanes[i]));
        digest.words[1] = mix(digest.words[1] ^ lanes[LANES - 1 - i]);
    }
    return digest;
}

/* Seven bits to a byte, low ones first. */
void hri_put_number(hri_text *out, uint64_t number) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    hri_text_append(out, bytes, size);
}

void hri_put_digest(hri_text *out, hri_digest digest) {
    hri_text_append(out, &digest, sizeof digest);
}

void hri_put_bytes(hri_text *out, const void *bytes, size_t size) {
    hri_put_number(out, size);
    hri_text_append(out, bytes, size);
    hri_text_append(out, "", 1);
}

void hri_put_string(hri_text *out, const char *string) {
    hri_put_bytes(out, string, strlen(string));
}

void hri_put_seal(hri_text *out) {
    hri_put_digest(out, hri_hash(out->data, out->size));
}

static const char *take(hri_reader *in, size_t size) {
    in->is_bad |= size > in->left;
    if (in->is_bad) return NULL;
    in->at += size;
    in->left -= size;
    return in->at - size;
}

hri_reader hri_read_sealed(const void *bytes, size_t size) {
    hri_digest seal;
    if (size < sizeof seal) return (hri_reader){.is_bad = true};
    size -= sizeof seal;
    memcpy(&seal, (const char *)bytes + size, sizeof seal);
    return (hri_reader){bytes, size, !hri_digest_equal(seal, hri_hash(bytes, size))};
}

uint64_t hri_get_number(hri_reader *in, uint64_t most) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = (const uint8_t *)take(in, 1);
        if (!byte) break;
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (number > most) break;
        if (*byte < 0x80) return number;
    }
    in->is_bad = true;
    return 0;
}

hri_digest hri_get_digest(hri_reader *in) {
    hri_digest digest = {0};
    const char *bytes = take(in, sizeof digest);
    if (bytes) memcpy(&digest, bytes, sizeof digest);
    return digest;
}

const char *hri_get_bytes(hri_reader *in, size_t *size) {
    *size = hri_get_number(in, in->left);
    const char *bytes = take(in, *size + 1);
    if (bytes && !bytes[*size]) return bytes;
    in->is_bad = true;
    *size = 0;
    return "";
}

const char *hri_get_string(hri_reader *in) {
    size_t size;
    return hri_get_bytes(in, &size);
}
