#include "compile/image/code.h"

#include <elf.h>
#include <stdio.h>

#include "compile/lexer.h"
#include "compile/types/type.h"

const char *hri_code_kind_name(hr_code_kind kind) {
    static const char *const names[] = {[HR_CODE_DEFAULT] = "device code",
                                        [HR_CODE_CUBIN] = "a cubin",
                                        [HR_CODE_PTX] = "PTX",
                                        [HR_CODE_FATBIN] = "a fatbin",
                                        [HR_CODE_LTOIR] = "LTO IR",
                                        [HR_CODE_OBJECT] = "a host object",
                                        [HR_CODE_LIBRARY] = "a host archive"};
    return (size_t)kind < HRI_COUNT(names) ? names[kind] : "an unknown kind of code";
}

/* The loader supplies these, so they need no link. Launches from the device do need one. */
static bool is_supplied(const char *name) {
    static const char *const prefixes[] = {"__", ".nv.", "cudaGraph"};
    static const char *const names[] = {"vprintf", "malloc", "free"};
    if (hri_starts_with(name, "__cudaCDP")) return false;
    for (size_t i = 0; i < HRI_COUNT(prefixes); i++)
        if (hri_starts_with(name, prefixes[i])) return true;
    for (size_t i = 0; i < HRI_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

hr_status hri_code_is_incidental(const char *name, bool *result) {
    static const char *const prefixes[] = {"$",     "_$",       "__unnamed", "__const_$", "__hr_",
                                           "__nv_", "__cudart", "__PRETTY_", "__func__",  "_ZTV"};
    static const char *const namespaces[] = {
        "cuda", "cub", "thrust", "std", "__cccl_internal", "cooperative_groups", "__hr_probe"};
    hri_type_pool pool = {0};
    const hri_type *tree = hri_demangle(&pool, name).name;
    *result = false;
    for (size_t i = 0; i < HRI_COUNT(prefixes) && !hri_starts_with(name, "__nv_static_"); i++)
        *result |= hri_starts_with(name, prefixes[i]);
    for (size_t i = 0; i < HRI_COUNT(namespaces) && tree && hri_type_root(tree) != tree; i++)
        *result |= hri_type_has_text(hri_type_root(tree), namespaces[i]);
    return hri_type_pool_free(&pool);
}

static hr_status add_named(hri_listing *listing, const char *name, hri_symbol_role role) {
    hri_code_facts *facts = listing->facts;
    if (role == HRI_UNDEFINED) {
        if (facts->needs_link || is_supplied(name)) return HR_OK;
        facts->needs_link = true;
        snprintf(facts->undefined, sizeof facts->undefined, "%s", name);
        return HR_OK;
    }
    if (role == HRI_VARIABLE) {
        bool is_skipped;
        HRI_TRY(hri_code_is_incidental(name, &is_skipped));
        if (is_skipped) return HR_OK;
        facts->has_mutable_globals = true;
    }
    return hri_symbol_list_add(listing->symbols, NULL, name, role == HRI_KERNEL, NULL);
}

hr_status hri_listing_add(hri_listing *listing, const char *name, size_t length,
                          hri_symbol_role role) {
    char *copy = hri_copy_bytes(name, length);
    if (!copy) return HR_ERROR_OUT_OF_MEMORY;
    const hr_status status = add_named(listing, copy, role);
    free(copy);
    return status;
}

static bool has_magic(const char *code, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(code, magic, strlen(magic)) == 0;
}

static bool is_ptx(const char *text) {
    hri_lexer token = hri_lex(text);
    return hri_lex_accept(&token, ".") && hri_lex_is(&token, "version");
}

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size; /* of what follows the header */
} fatbin_header;

typedef struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t compressed_size; /* 0 if it is not compressed */
} fatbin_entry;

static hr_status list_entry(const char *code, size_t size, hri_listing *listing) {
    if (has_magic(code, size, ELFMAG)) return hri_elf_list(code, size, listing);
    return memchr(code, '\0', size) && is_ptx(code) ? hri_ptx_list(code, listing) : HR_OK;
}

static hr_status refuse_fatbin(size_t size) {
    return hri_fail(HR_ERROR_INVALID,
                    "the fatbin is cut short or damaged: its headers do not fit its %zu bytes",
                    size);
}

static hr_status list_fatbin(const char *code, size_t size, hri_listing *listing) {
    fatbin_header header;
    if (size < sizeof header) return refuse_fatbin(size);
    memcpy(&header, code, sizeof header);
    if (header.header_size < sizeof header || header.header_size > size ||
        header.size > size - header.header_size)
        return refuse_fatbin(size);
    const size_t end = header.header_size + header.size;
    for (size_t at = header.header_size; at < end;) {
        fatbin_entry entry;
        if (end - at < sizeof entry) return refuse_fatbin(size);
        memcpy(&entry, code + at, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > end - at ||
            entry.size > end - at - entry.header_size || entry.compressed_size > entry.size)
            return refuse_fatbin(size);
        at += entry.header_size;
        if (!entry.compressed_size) HRI_TRY(list_entry(code + at, entry.size, listing));
        at += entry.size;
    }
    return HR_OK;
}

static hr_status list_code(const char *code, size_t size, hri_listing *listing) {
    hri_code_facts *facts = listing->facts;
    if (has_magic(code, size, ELFMAG)) return hri_elf_list(code, size, listing);
    if (has_magic(code, size, "\x50\xed\x55\xba")) {
        HRI_TRY(list_fatbin(code, size, listing));
        facts->kind = HR_CODE_FATBIN;
    } else if (has_magic(code, size, "\xed\x43\x4e\x7f") || has_magic(code, size, "BC\xc0\xde")) {
        facts->kind = HR_CODE_LTOIR;
    } else if (has_magic(code, size, "!<arch>\n")) {
        facts->kind = HR_CODE_LIBRARY;
    } else if (size && is_ptx(code)) {
        for (size_t i = strlen(code); i < size; i++)
            if (code[i]) return hri_fail(HR_ERROR_INVALID, "the PTX has a NUL in the middle");
        facts->kind = HR_CODE_PTX;
        return hri_ptx_list(code, listing);
    } else {
        return hri_fail(HR_ERROR_INVALID,
                        "these %zu bytes are not device code: no cubin, PTX, fatbin, LTO IR, "
                        "object or archive starts like them",
                        size);
    }
    return HR_OK;
}

hr_status hri_code_inspect(const char *code, size_t size, hri_symbol_list *symbols,
                           hri_code_facts *facts) {
    *facts = (hri_code_facts){0};
    HRI_TRY(list_code(code, size, &(hri_listing){symbols, facts}));
    facts->needs_link |= facts->kind >= HR_CODE_LTOIR;
    facts->has_mutable_globals |= !facts->is_listed;
    return HR_OK;
}
