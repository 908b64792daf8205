/* Textures and surfaces. A list's inputs start with the coordinates. */
#include "backend/cpu/ptx/parse/emit.h"

/* Three coordinates are written as four, and one as four too, by some. */
static void list_coordinates(ptx_parser *parser, ptx_instruction *made, unsigned operand,
                             unsigned first, ptx_type type) {
    for (unsigned i = 0; i < made->list.texture.rank; i++)
        hri_ptx_list_input(parser, made,
                           hri_ptx_read(parser, hri_ptx_term(parser, operand, first + i), type));
}

static bool begin(ptx_parser *parser, ptx_instruction *made, unsigned address) {
    made->list.texture.rank = (uint8_t)(1 + hri_ptx_take(parser, "1d 2d 3d"));
    made->sources[0] = hri_ptx_read(parser, hri_ptx_term(parser, address, 0), B64);
    return require(parser, made->list.texture.rank);
}

void hri_ptx_sample(ptx_parser *parser, unsigned variant) {
    ptx_instruction made = {PTX_TEXTURE, (uint8_t)variant, .result = 0};
    ptx_texture_form *form = &made.list.texture;
    if (!begin(parser, &made, 1)) return;
    const int level = hri_ptx_take(parser, "base level grad");
    const int channel = variant == PTX_GATHER ? hri_ptx_take(parser, "r g b a") : 0;
    const ptx_type result = hri_ptx_take_type(parser), coordinate = hri_ptx_take_type(parser);
    if (!require(parser, has(parser, "v4") && channel >= 0 && result.bits == 32 &&
                             !result.is_pair && hri_ptx_operand(parser, 0).count == 4))
        return;
    form->channel = (uint8_t)channel;
    form->is_indexed = !is_floating(coordinate);
    form->has_level = level == 1;
    form->has_gradients = level == 2;
    hri_ptx_list_outputs(parser, &made, 0);
    list_coordinates(parser, &made, 1, 1, coordinate);
    if (form->has_level) hri_ptx_list_input(parser, &made, hri_ptx_source(parser, 2, coordinate));
    for (unsigned operand = 2; form->has_gradients && operand < 4; operand++)
        list_coordinates(parser, &made, operand, 0, coordinate);
    hri_ptx_emit(parser, made);
}

void hri_ptx_surface(ptx_parser *parser, unsigned variant) {
    ptx_instruction made = {PTX_TEXTURE, (uint8_t)variant, .result = 0};
    const unsigned loads = variant == PTX_SURFACE_LOAD;
    if (!begin(parser, &made, loads)) return;
    const int boundary = hri_ptx_take(parser, "trap clamp zero");
    const ptx_type type = hri_ptx_take_type(parser);
    const unsigned count = 1u << (1 + hri_ptx_take(parser, "v2 v4"));
    has(parser, "ca cg cs cv wb wt");
    if (!require(parser, has(parser, "b") && boundary >= 0 && count * type.bits <= 128 &&
                             hri_ptx_operand(parser, !loads).count == count))
        return;
    made.list.texture.size = type.bits / 8;
    made.list.texture.boundary = (uint8_t)boundary;
    if (loads) hri_ptx_list_outputs(parser, &made, 0);
    list_coordinates(parser, &made, loads, 1, B32);
    if (!loads) hri_ptx_list_inputs(parser, &made, 1, 0, type);
    hri_ptx_emit(parser, made);
}
