#include <headrace/copy.h>

#include <string.h>

#include "core/buffer/buffer.h"
#include "core/order/order.h"

hr_status hr_buffer_fill(hr_stream *stream, hr_buffer *target, const void *pattern,
                         size_t pattern_size) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(target);
    HRI_REQUIRE(pattern);
    const uintptr_t begin = (uintptr_t)target->address;
    const hri_place place = target->allocation->place;
    if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4)
        return hri_fail(HR_ERROR_INVALID, "a fill's pattern has 1, 2 or 4 bytes, not %zu",
                        pattern_size);
    if (target->size % pattern_size || begin % pattern_size)
        return hri_fail(
            HR_ERROR_INVALID,
            "a pattern of %zu bytes must divide the buffer's size, %zu, and its address, %p",
            pattern_size, target->size, (void *)target->address);
    if (!target->size) return HR_OK;
    if (!hri_can_reach(stream->device, place))
        return hri_fail(HR_ERROR_INVALID, "a stream of %s cannot fill %s", stream->device->label,
                        hri_name_place(place).text);
    const hri_operand operand = hri_buffer_operand(target, true);
    hri_command command = {.op = {HR_NODE_FILL,
                                  .fill = {target->address, target->size / pattern_size, 0,
                                           (uint32_t)pattern_size, .rows = 1},
                                  .blocks = place.memory == HR_MEMORY_PAGEABLE},
                           .operands = &operand,
                           .operand_count = 1};
    memcpy(&command.op.fill.pattern, pattern, pattern_size);
    return hri_submit(stream, &command);
}
