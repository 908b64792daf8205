/* Finding the line of the user's source that an instruction came from. */
#include <stdio.h>
#include <string.h>

#include "backend/cpu/ptx/ir/module.h"

bool hri_ptx_is_under(const hri_ptx_module *module, ptx_position position, const char *folder) {
    const ptx_name *path = &module->files.items[position.file];
    return path->size && memmem(path->text, (size_t)path->size, folder, strlen(folder));
}

/* Whether a position is outside our headers and CCCL's. */
static bool is_users(const hri_ptx_module *module, ptx_position position) {
    return position.line && module->files.items[position.file].size &&
           !hri_ptx_is_under(module, position, "/headrace/include/") &&
           !hri_ptx_is_under(module, position, "/cccl/");
}

/* Follows the calls that were inlined outward, to the user's. Each was listed before its callee. */
static const ptx_position *users_caller(const hri_ptx_module *module, const ptx_location *from) {
    const ptx_location *inner = from;
    while (!is_users(module, inner->at)) {
        const ptx_position *call = &inner->inlined_at;
        if (is_users(module, *call)) return call;
        if (!call->line) return NULL;
        do {
            if (inner->starts_function) return NULL;
            inner--;
        } while (memcmp(&inner->at, call, sizeof *call) != 0);
    }
    return &inner->at;
}

bool hri_ptx_describe_location(const hri_ptx_module *module, uint32_t location, char *text,
                               size_t size) {
    const ptx_location *own = &module->locations.items[location];
    const ptx_position *found = users_caller(module, own);
    for (const ptx_location *earlier = own; !found && !earlier->starts_function; earlier--)
        if (is_users(module, earlier->at)) found = &earlier->at;

    const ptx_position *shown = found ? found : &own->at;
    const ptx_name path = module->files.items[shown->file];
    text[0] = '\0';
    if (shown->line && path.size) snprintf(text, size, " at %.*s:%u", PTX_SHOW(path), shown->line);
    return found;
}
