/* Texture fetches and surface accesses. As on a GPU, a filter's weights have 8 bits. */
#include <string.h>

#include "backend/cpu/ptx/ir/numbers.h"
#include "backend/cpu/ptx/run/block.h"

enum { ONE = 256 };

typedef union texel {
    u32 bits[4];
    f32 values[4];
} texel;

static char *address_of(const hri_texture *texture, unsigned level, const s64 place[3]) {
    const hri_texels *texels = &texture->texels;
    const size_t size = hri_texel_size(texels);
    const size_t pitch =
        texture->pitch ? texture->pitch : hri_level_extent(texels, level, 0) * size;
    return (char *)texture->source + hri_level_offset(texels, level) + (size_t)place[0] * size +
           ((size_t)place[1] + (size_t)place[2] * hri_level_extent(texels, level, 1)) * pitch;
}

static f32 from_srgb(f32 value) {
    return value <= 0.04045f ? value / 12.92f : powf((value + 0.055f) / 1.055f, 2.4f);
}

static texel decode(const hri_texture *texture, const char *memory) {
    const hr_dtype dtype = texture->texels.dtype;
    const unsigned size = dtype.bits / 8u, spare = 32u - dtype.bits;
    texel found = {{0}};
    for (size_t i = 0; i < dtype.lanes; i++) {
        const u32 bits = (u32)hri_ptx_peek(memory + i * size, size);
        found.bits[i] = dtype.code == HR_INT ? (u32)((s32)(bits << spare) >> spare) : bits;
        if (dtype.code == HR_FLOAT && size == 2) found.values[i] = widen_half(bits);
        if (dtype.code == HR_FLOAT || !texture->options.reads_normalized) continue;
        found.values[i] = fmaxf(
            (f32)(s32)found.bits[i] / (f32)ptx_low_bits(dtype.bits - (dtype.code == HR_INT)), -1);
        if (texture->options.is_srgb && i < 3) found.values[i] = from_srgb(found.values[i]);
    }
    return found;
}

static texel fetch(const hri_texture *texture, unsigned level, const s64 wanted[3]) {
    const hr_texture_options *options = &texture->options;
    s64 place[3] = {0};
    for (int axis = 0; axis < 3 && texture->texels.extents[axis]; axis++) {
        const s64 extent = (s64)hri_level_extent(&texture->texels, level, axis), at = wanted[axis];
        const hr_address_mode mode = options->address_modes[axis];
        const s64 folded = (at % (2 * extent) + 2 * extent) % (2 * extent);
        if (mode == HR_ADDRESS_BORDER && (at < 0 || at >= extent)) {
            texel border;
            memcpy(&border, options->border, sizeof border);
            return border;
        }
        place[axis] = mode == HR_ADDRESS_WRAP ? folded % extent
                      : mode == HR_ADDRESS_MIRROR
                          ? (folded < extent ? folded : 2 * extent - 1 - folded)
                      : at < 0      ? 0
                      : at < extent ? at
                                    : extent - 1;
    }
    return decode(texture, address_of(texture, level, place));
}

/* The lower element on each axis, and the weight of the one after it. */
typedef struct footprint {
    s64 place[3];
    u32 weights[3];
} footprint;

static footprint locate(const hri_texture *texture, unsigned level, const f32 coordinates[3],
                        bool is_linear) {
    footprint found = {{0}, {0}};
    for (int axis = 0; axis < 3 && texture->texels.extents[axis]; axis++) {
        const f64 scale = texture->options.has_normalized_coordinates
                              ? (f64)hri_level_extent(&texture->texels, level, axis)
                              : 1;
        const f64 at =
            isnan(coordinates[axis]) ? 0 : fmin(fmax(coordinates[axis] * scale, -0x1p40), 0x1p40);
        const s64 fixed = (s64)floor(is_linear ? (at - 0.5) * ONE + 0.5 : at * ONE);
        found.place[axis] = fixed >> 8;
        found.weights[axis] = is_linear ? (u32)fixed % ONE : 0;
    }
    return found;
}

static u32 share_of(u32 whole, u32 weight) {
    return (whole * weight + ONE / 2) / ONE;
}

/* An H100 divides the weight along z, then x, then y, and rounds each share. */
static u32 weight_of(const footprint *at, unsigned corner) {
    const u32 plane = corner & 4 ? at->weights[2] : ONE - at->weights[2];
    const u32 right = share_of(plane, at->weights[0]), column = corner & 1 ? right : plane - right;
    const u32 diagonal = share_of(column, corner & 1 ? at->weights[1] : ONE - at->weights[1]);
    return (corner & 1) == (corner >> 1 & 1) ? diagonal : column - diagonal;
}

/* A filter's result has 16 bits, unless the elements have more. */
static f32 narrowed(const hri_texture *texture, f64 sum) {
    const hr_dtype dtype = texture->texels.dtype;
    if (dtype.bits == 32 || texture->options.is_srgb || !isfinite(sum) || sum == 0) return (f32)sum;
    const f64 steps = dtype.code == HR_FLOAT ? ldexp(1, 10 - ilogb(fmax(fabs(sum), 0x1p-14)))
                      : dtype.code == HR_INT ? INT16_MAX
                                             : UINT16_MAX;
    return (f32)(round(sum * steps) / steps);
}

static texel filter(const hri_texture *texture, unsigned level, const f32 coordinates[3]) {
    const footprint at = locate(texture, level, coordinates, texture->options.is_linear);
    if (!texture->options.is_linear) return fetch(texture, level, at.place);
    f64 sums[4] = {0};
    for (unsigned corner = 0; corner < 8; corner++) {
        const f64 weight = (f64)weight_of(&at, corner) / ONE;
        if (weight == 0) continue;
        s64 place[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] = at.place[axis] + (corner >> axis & 1);
        const texel each = fetch(texture, level, place);
        for (size_t i = 0; i < 4; i++)
            sums[i] += weight * each.values[i];
    }
    texel found;
    for (size_t i = 0; i < 4; i++)
        found.values[i] = narrowed(texture, sums[i]);
    return found;
}

static texel sample(const hri_texture *texture, const f32 coordinates[3], f32 wanted) {
    const hr_texture_options *options = &texture->options;
    if (!texture->texels.levels) return filter(texture, 0, coordinates);
    wanted =
        fminf(fmaxf(wanted + options->level_bias, options->lowest_level), options->highest_level);
    const u32 fixed = (u32)(fminf(fmaxf(wanted, 0), (f32)(texture->texels.levels - 1)) * ONE);
    if (!options->is_linear_between_levels)
        return filter(texture, (fixed + ONE / 2) / ONE, coordinates);
    texel lower = filter(texture, fixed / ONE, coordinates);
    if (fixed % ONE == 0) return lower;
    const texel upper = filter(texture, fixed / ONE + 1, coordinates);
    for (size_t i = 0; i < 4; i++)
        lower.values[i] += (upper.values[i] - lower.values[i]) * (f32)(fixed % ONE) / ONE;
    return lower;
}

/* The level at which the longer of two steps is one element. */
static f32 level_for(const hri_texture *texture, const f32 *gradients, unsigned rank) {
    f32 squares[2] = {0};
    for (unsigned i = 0; i < 2 * rank; i++) {
        const f32 step = gradients[i] * (f32)hri_level_extent(&texture->texels, 0, (int)(i % rank));
        squares[i / rank] += step * step;
    }
    return log2f(fmaxf(squares[0], squares[1])) / 2;
}

static texel gather(const hri_texture *texture, const f32 coordinates[3], unsigned channel) {
    const footprint at = locate(texture, 0, coordinates, true);
    texel found;
    for (size_t i = 0; i < 4; i++) {
        const s64 place[3] = {at.place[0] + (i == 1 || i == 2), at.place[1] + (i < 2)};
        found.bits[i] = fetch(texture, 0, place).bits[channel];
    }
    return found;
}

static texel read_texture(const hri_texture *texture, const ptx_instruction *at,
                          const u32 *inputs) {
    const ptx_texture_form *form = &at->list.texture;
    f32 coordinates[3] = {0}, rest[6] = {0};
    s64 place[3] = {0};
    for (unsigned i = 0; i < at->list.inputs; i++) {
        if (i < form->rank) place[i] = (s32)inputs[i];
        *(i < form->rank ? &coordinates[i] : &rest[i - form->rank]) = as_f32(inputs[i]);
    }
    if (!texture->is_opaque && !texture->pitch)
        return form->is_indexed && (u64)place[0] < texture->texels.extents[0]
                   ? decode(texture, address_of(texture, 0, (const s64[3]){place[0]}))
                   : (texel){{0}};
    if (form->is_indexed) return fetch(texture, 0, place);
    if (at->mode == PTX_GATHER) return gather(texture, coordinates, form->channel);
    return sample(texture, coordinates,
                  form->has_gradients ? level_for(texture, rest, form->rank) : rest[0]);
}

/* The first coordinate counts bytes. */
static bool use_surface(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                        const hri_texture *surface, const u32 *inputs) {
    const ptx_texture_form *form = &at->list.texture;
    const bool loads = at->mode == PTX_SURFACE_LOAD;
    const size_t count = loads ? at->list.outputs : at->list.inputs - form->rank;
    const s64 size = (s64)count * form->size;
    s64 place[3] = {0};
    bool is_outside = false;
    for (int axis = 0; axis < form->rank; axis++) {
        const s64 extent = (s64)hri_level_extent(&surface->texels, 0, axis);
        const s64 last =
            axis ? extent - 1 : (extent * (s64)hri_texel_size(&surface->texels) / size - 1) * size;
        const s64 wanted = (s32)inputs[axis];
        if (!axis && wanted % size)
            return hri_ptx_fault(block, at, thread,
                                 "misaligned surface access of %d bytes at x = %d; x counts bytes",
                                 (int)size, (int)wanted);
        if ((wanted < 0 || wanted > last) && (!form->boundary || last < 0))
            return hri_ptx_fault(block, at, thread,
                                 "out-of-bounds surface access at %c = %d, where the last is %lld",
                                 "xyz"[axis], (int)wanted, (long long)last);
        is_outside |= (wanted < 0 || wanted > last) && form->boundary == 2;
        place[axis] = wanted < 0 ? 0 : wanted > last ? last : wanted;
    }
    char *memory = address_of(surface, 0, (const s64[]){0, place[1], place[2]}) + place[0];
    for (unsigned i = 0; i < count; i++, memory += form->size) {
        if (loads)
            ptx_set(ptx_output(block, at, i), thread,
                    is_outside ? 0 : hri_ptx_peek(memory, form->size));
        if (!loads && !is_outside)
            hri_ptx_poke(memory, form->size, ptx_get(ptx_input(block, at, form->rank + i), thread));
    }
    return true;
}

bool hri_ptx_run_texture(ptx_block *block, const ptx_instruction *at) {
    const hri_ptx_launch *launch = block->run->launch;
    const bool is_surface = at->mode >= PTX_SURFACE_LOAD;
    hri_texture texture = {0};
    uint64_t known = 0;
    PTX_EACH_THREAD (block, thread) {
        const uint64_t handle = ptx_get(ptx_source(block, at, 0), thread);
        if ((!known || handle != known) &&
            !(launch->find_texture && launch->find_texture(handle, &texture) &&
              texture.is_surface == is_surface))
            return hri_ptx_fault(block, at, thread, "%llu is not the handle of a live %s",
                                 (unsigned long long)handle, is_surface ? "surface" : "texture");
        known = handle;
        u32 inputs[9] = {0};
        for (unsigned i = 0; i < at->list.inputs; i++)
            inputs[i] = (u32)ptx_get(ptx_input(block, at, i), thread);
        if (is_surface) {
            if (!use_surface(block, at, thread, &texture, inputs)) return false;
            continue;
        }
        const texel found = read_texture(&texture, at, inputs);
        for (unsigned i = 0; i < 4; i++)
            ptx_set(ptx_output(block, at, i), thread, found.bits[i]);
    }
    return true;
}
