#include "compile/source/given_names.h"

#include <stdio.h>
#include <string.h>

/* Each declaration is a "file" of its own, so that a log says which one is in the way. */
#define FOLDER "/headrace/given/"

#define TYPE(name, type) {#name, "typedef " #type " " #name ";", NULL}

/* The host's headers that nvcc always includes have all but these. */
#define RARE_TYPE(name, type, host_type) \
    {#name, "typedef " #type " " #name ";", "typedef " #host_type " " #name ";"}

/* A constant and no macro, so that the source can still define its own after `#ifndef`. */
#define CONSTANT(name, bits)                                                                    \
    {#name,                                                                                     \
     "#if __cplusplus >= 201103L\n"                                                             \
     "__attribute__((__unused__)) constexpr float " #name " = __builtin_bit_cast(float, " #bits \
     ");\n#endif",                                                                              \
     NULL}

/* The 64-bit types are long long because CCCL declares them so. */
static const struct {
    const char *name, *declaration, *host_declaration;
} given[] = {
    TYPE(int8_t, signed char),
    RARE_TYPE(uint8_t, unsigned char, unsigned char),
    TYPE(int16_t, short),
    RARE_TYPE(uint16_t, unsigned short, unsigned short),
    TYPE(int32_t, int),
    RARE_TYPE(uint32_t, unsigned, unsigned),
    TYPE(int64_t, long long),
    RARE_TYPE(uint64_t, unsigned long long, unsigned long),
    RARE_TYPE(intptr_t, long long, long),
    RARE_TYPE(uintptr_t, unsigned long long, unsigned long),
    TYPE(ushort, unsigned short),
    TYPE(uint, unsigned),
    TYPE(ulong, unsigned long),
    CONSTANT(INFINITY, 0x7f800000),
    CONSTANT(NAN, 0x7fc00000),
    {"std::m", "#include <headrace/min_max.h>", NULL},
};

uint32_t hri_given_names_in(const char *text) {
    uint32_t names = 0;
    for (size_t i = 0; i < HRI_COUNT(given); i++)
        if (strstr(text, given[i].name)) names |= 1u << i;
    return names;
}

void hri_given_names_declare(uint32_t names, bool has_host_code, hri_text *text) {
    for (size_t i = 0; i < HRI_COUNT(given); i++) {
        const char *declaration = has_host_code ? given[i].host_declaration : given[i].declaration;
        if (names >> i & 1 && declaration)
            hri_text_format(text, "#line 1 \"" FOLDER "%s.h\"\n%s\n", given[i].name, declaration);
    }
}

uint32_t hri_given_names_in_conflict(const char *log) {
    /* NVRTC gives no place for the last two. */
    static const char *const symptoms[][2] = {
        {FOLDER, ".h"}, {"\"", "\" has already been"}, {"\"", "\" is ambiguous"}};
    uint32_t names = 0;
    for (size_t i = 0; i < HRI_COUNT(given); i++) {
        for (size_t j = 0; j < HRI_COUNT(symptoms); j++) {
            char symptom[64];
            snprintf(symptom, sizeof symptom, "%s%s%s", symptoms[j][0], given[i].name,
                     symptoms[j][1]);
            if (strstr(log, symptom)) names |= 1u << i;
        }
    }
    return names;
}
