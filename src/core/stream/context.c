/* Green contexts, and the shares of a device that they are made of. */
#include "base/alloc.h"
#include "core/lifetime/reaper.h"
#include "core/stream/stream.h"
#include <headrace/device.h>

struct hr_context {
    hri_object object;
    hr_sms sms;
    void *green, *native;
    hri_usage usage; /* by each of its streams */
    hri_retiree retiree;
};

/* The last word of an hr_sms is ours, and marks the result of a split. */
#define IS_PART(sms) ((sms)->native[HRI_COUNT((sms)->native) - 1])

hr_status hr_device_get_sms(hr_device *device, hr_sms *sms) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(sms);
    HRI_TRY(HRI_CALL(device, context->get_sms, sms));
    sms->device = device;
    return HR_OK;
}

hr_status hr_sms_split(const hr_sms *sms, uint32_t count, hr_sms *groups, uint32_t group_count,
                       hr_sms *rest) {
    HRI_REQUIRE(sms && sms->device);
    HRI_REQUIRE(groups);
    const hr_sms whole = *sms;
    hr_sms left;
    uint32_t made = group_count;
    if (IS_PART(&whole))
        return hri_fail(
            HR_ERROR_INVALID,
            "a group of SMs cannot be split again; split the device's own into more groups");
    if (count < whole.least_count) count = whole.least_count;
    if (group_count && (uint64_t)count * group_count <= whole.count)
        HRI_TRY(HRI_CALL(whole.device, context->split, &whole, count, groups, &made, &left));
    else
        made = 0;
    if (!made || made < group_count)
        return hri_fail(HR_ERROR_INVALID,
                        "%u SMs do not give %u groups of %u, each a multiple of %u", whole.count,
                        group_count, count, whole.alignment);
    for (uint32_t i = 0; i <= made; i++) {
        hr_sms *each = i < made ? &groups[i] : &left;
        each->device = whole.device;
        IS_PART(each) = true;
    }
    if (rest) *rest = left;
    return HR_OK;
}

static void finish(void *self) {
    hr_context *context = self;
    context->sms.device->backend.context->destroy(context->sms.device->handle, context->green);
    hri_usage_destroy(&context->usage);
    free(context);
}

static void destroy(void *self) {
    hr_context *context = self;
    hri_usage_seal(&context->usage);
    context->retiree = (hri_retiree){&context->usage, finish, context, .blocks = true};
    hri_retire(&context->retiree);
}

hr_status hr_context_create(const hr_sms *sms, const hr_context_options *given,
                            hr_context **created) {
    HRI_REQUIRE(sms && sms->device);
    HRI_REQUIRE(created);
    hr_context_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_context_options"));
    if (!sms->count) return hri_fail(HR_ERROR_INVALID, "a context needs at least one SM");
    hr_context *context = HRI_NEW(hr_context);
    const hr_status status = context ? HRI_CALL(sms->device, context->create, sms, &options,
                                                &context->green, &context->native)
                                     : HR_ERROR_OUT_OF_MEMORY;
    if (status != HR_OK) {
        free(context);
        return status;
    }
    hri_object_init(context, destroy);
    hri_usage_init(&context->usage);
    context->sms = *sms;
    *created = context;
    return HR_OK;
}

hr_context *hr_context_retain(hr_context *context) {
    return hri_retain(context);
}

void hr_context_release(hr_context *context) {
    hri_release(context);
}

const hr_sms *hr_context_sms(const hr_context *context) {
    return &context->sms;
}

void *hr_context_native(const hr_context *context) {
    return context->native;
}

hr_status hr_context_create_stream(hr_context *context, const hr_stream_options *options,
                                   hr_stream **created) {
    HRI_REQUIRE(context);
    HRI_REQUIRE(created);
    hr_stream *stream;
    hri_use *use;
    HRI_TRY(hri_stream_create(context->sms.device, context->green, options, &stream));
    stream->context = hri_retain(context);
    if (hri_usage_add(&context->usage, stream->timeline, &use) != HR_OK) {
        hri_release(stream);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    use->is_open_ended = true;
    *created = stream;
    return HR_OK;
}

hr_context *hr_stream_context(const hr_stream *stream) {
    return stream->context;
}

hr_status hr_context_set_current(hr_context *context) {
    HRI_REQUIRE(context);
    HRI_TRY(hr_device_set_current(context->sms.device));
    return HRI_CALL(context->sms.device, context->set_current, context->native);
}
