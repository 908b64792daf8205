#include "core/lifetime/past.h"
#include <stdlib.h>
#include <string.h>

bool hri_past_has(const hri_past *past, hri_point point) {
    for (size_t i = 0; past && i < past->count; i++)
        if (past->points[i].of == point.of) return past->points[i].serial >= point.serial;
    return false;
}

static void destroy(void *self) {
    hri_past *past = self;
    for (size_t i = 0; i < past->count; i++)
        hri_release(past->points[i].of);
    free(past);
}

static void add(hri_past *past, hri_point point) {
    if (hri_point_is_done(point)) return;
    for (hri_point *each = past->points; each < past->points + past->count; each++) {
        if (each->of != point.of) continue;
        if (each->serial < point.serial) each->serial = point.serial;
        return;
    }
    if (past->count < HRI_MOST_POINTS)
        past->points[past->count++] = (hri_point){hri_retain(point.of), point.serial};
}

void hri_past_extend(hri_past **past, hri_point point, const hri_past *more) {
    const hri_past *const parts[] = {more, *past};
    const size_t room = 1 + (more ? more->count : 0) + (*past ? (*past)->count : 0);
    hri_past *made = malloc(sizeof *made + room * sizeof point);
    if (!made) return;
    hri_object_init(made, destroy);
    made->count = 0;
    add(made, point);
    for (size_t part = 0; part < 2; part++)
        for (size_t i = 0; parts[part] && i < parts[part]->count; i++)
            add(made, parts[part]->points[i]);
    hri_release(*past);
    *past = made;
}

void hri_note_done(hri_point point, const hri_past *past) {
    hri_atomic_raise(&point.of->completed, point.serial);
    for (size_t i = 0; past && i < past->count; i++)
        hri_atomic_raise(&past->points[i].of->completed, past->points[i].serial);
}
