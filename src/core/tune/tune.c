/* The search: each candidate runs once and joins the group whose output it has. Those of the
 * largest group are then timed in rounds, each of which drops the slow ones. */
#include <stdio.h>

#include "core/tune/output.h"
#include "core/tune/timer.h"

/* Each group keeps a copy of the output, so a new one takes the place of the smallest. */
enum { MOST_GROUPS = 4 };

typedef struct search {
    hri_timer timer;
    hri_trial trial;
    hr_tune_options options;
    hr_candidate *candidates;
    size_t count;
    size_t *founders; /* for each candidate that ran, the first of its group */
    struct group {
        size_t founder, size;
        hri_output output;
    } groups[MOST_GROUPS];
} search;

/* Gives HR_OK if the failure was the candidate's own. A fault ends a GPU's use. */
static hr_status blame(const search *self, hr_candidate *candidate, hr_status status) {
    if (status == HR_OK || status == HR_ERROR_INTERRUPTED || status == HR_ERROR_OUT_OF_MEMORY ||
        self->trial.is_refused)
        return status;
    candidate->status = status;
    snprintf(candidate->message, sizeof candidate->message, "%s", hr_error_message());
    hr_stream *stream = self->timer.stream;
    if (status != HR_ERROR_DEVICE || hr_stream_sync(stream, HR_FOREVER) == HR_OK ||
        !stream->device->backend.traits.faults_stick)
        return HR_OK;
    return hri_fail(status, "candidate %zu failed: %s", (size_t)(candidate - self->candidates) + 1,
                    candidate->message);
}

static hr_status run(search *self, const hr_candidate *candidate, size_t count, double *seconds) {
    const hri_timed work = {&self->trial, candidate->kernel, .config = candidate->config};
    return hri_timer_run(&self->timer, &work, count, seconds);
}

static hr_status join_group(search *self, size_t index) {
    struct group *smallest = self->groups;
    for (struct group *each = self->groups; each < self->groups + MOST_GROUPS; each++) {
        const hri_trial_array *differing = NULL;
        if (each->size <= smallest->size) smallest = each;
        if (!each->size) continue;
        HRI_TRY(hri_output_compare(&self->trial, &each->output, &self->options, &differing));
        if (differing) continue;
        self->founders[index] = each->founder;
        each->size++;
        return HR_OK;
    }
    smallest->founder = self->founders[index] = index;
    smallest->size = 1;
    return hri_output_keep(&self->trial, &smallest->output);
}

static hr_status try_once(search *self, size_t index) {
    hr_candidate *candidate = &self->candidates[index];
    bool are_whole = true;
    HRI_TRY(blame(self, candidate, run(self, candidate, 1, &candidate->time)));
    if (candidate->status == HR_OK) HRI_TRY(hri_output_check_guards(&self->trial, &are_whole));
    if (!are_whole)
        HRI_TRY(blame(self, candidate, hri_fail(HR_ERROR_RANGE, "it wrote outside its arrays")));
    return candidate->status == HR_OK ? join_group(self, index) : HR_OK;
}

static void drop_minorities(search *self) {
    const struct group *largest = self->groups;
    for (const struct group *each = self->groups; each < self->groups + MOST_GROUPS; each++)
        if (each->size > largest->size ||
            (each->size == largest->size && each->founder < largest->founder))
            largest = each;
    for (size_t i = 0; i < self->count; i++) {
        hr_candidate *each = &self->candidates[i];
        if (each->status != HR_OK || self->founders[i] == largest->founder) continue;
        each->status = HR_ERROR_INVALID;
        each->differs = true;
        snprintf(each->message, sizeof each->message, "its output differs from the others'");
    }
}

static size_t fastest(const search *self) {
    size_t best = self->count;
    for (size_t i = 0; i < self->count; i++)
        if (self->candidates[i].status == HR_OK &&
            (best == self->count || self->candidates[i].time < self->candidates[best].time))
            best = i;
    return best;
}

/* A first run may include loading the code, which `slack` allows for. */
static hr_status race(search *self) {
    static const struct {
        double ratio, slack, seconds;
        size_t runs;
    } rounds[] = {{3, 1e-3, 0.002, 3}, {1.3, 0, 0.01, 7}, {1.08, 0, 0.05, HRI_TIMER_BATCH}};
    for (size_t round = 0; round < HRI_COUNT(rounds) && fastest(self) < self->count; round++) {
        const double limit =
            self->candidates[fastest(self)].time * rounds[round].ratio + rounds[round].slack;
        for (hr_candidate *each = self->candidates; each < self->candidates + self->count; each++) {
            if (each->status != HR_OK || each->time > limit) continue;
            double seconds[HRI_TIMER_BATCH];
            size_t count = rounds[round].runs;
            while (count > 1 && (double)count * each->time > rounds[round].seconds)
                count--;
            HRI_TRY(blame(self, each, run(self, each, count, seconds)));
            if (each->status == HR_OK) each->time = hri_quantile(seconds, count, 0.5);
        }
    }
    return HR_OK;
}

static hr_status find_winner(search *self, size_t *winner) {
    for (hr_candidate *each = self->candidates; each < self->candidates + self->count; each++) {
        *each = (hr_candidate){each->kernel, .config = each->config};
        HRI_TRY(blame(self, each, hri_trial_admit(&self->trial, each->kernel, each->config)));
    }
    HRI_TRY(hri_trial_begin(&self->trial));
    /* An earlier fault must not count against a candidate. */
    HRI_TRY(hr_stream_sync(self->timer.stream, HR_FOREVER));
    for (size_t i = 0; i < self->count; i++)
        if (self->candidates[i].status == HR_OK) HRI_TRY(try_once(self, i));
    drop_minorities(self);
    if (!(self->options.flags & HR_TUNE_COMPARE_ONLY)) HRI_TRY(race(self));
    *winner = fastest(self);
    if (*winner < self->count) return HR_OK;
    return hri_fail(self->candidates->status, "%s", self->candidates->message);
}

hr_status hr_tune(hr_stream *stream, hr_candidate *candidates, size_t count, hr_args args,
                  const hr_tune_options *options, size_t *winner) {
    HRI_REQUIRE(winner);
    if (count) HRI_REQUIRE(candidates);
    search self = {.candidates = candidates, .count = count};
    HRI_TRY(hri_read_options(&self.options, sizeof self.options, options, "hr_tune_options"));
    if (!(self.options.rtol >= 0 && self.options.atol >= 0))
        return hri_fail(HR_ERROR_INVALID, "rtol and atol cannot be negative");
    self.founders = hri_alloc(count, sizeof *self.founders);
    if (!self.founders) return HR_ERROR_OUT_OF_MEMORY;
    hr_status status = hri_timer_begin(&self.timer, stream, args);
    self.trial = (hri_trial){self.timer.stream, .given = args};
    if (status == HR_OK && count) status = find_winner(&self, winner);
    for (size_t i = 0; i < MOST_GROUPS; i++)
        hri_output_free(&self.groups[i].output);
    hri_trial_free(&self.trial);
    hri_timer_free(&self.timer);
    free(self.founders);
    return status;
}
