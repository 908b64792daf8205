/* A release that would hold up launches waits for an idle device. Only a GPU's frees are such, so
 * the test makes its own. */
#include <unistd.h>

#include "core/lifetime/reaper.h"
#include "injector.h"

static atomic_int finished;

static void make_busy(void *unused) {
    (void)unused;
    stall(stream);
    finished++;
}

static void each_stalling_release_finds_the_device_idle(void **state) {
    (void)state;
    static hri_retiree retirees[2];
    stall(stream);
    retirees[0] = (hri_retiree){NULL, make_busy, NULL, true, .stalls = device};
    retirees[1] = (hri_retiree){NULL, count_release, &finished, true, .stalls = device};
    hri_retire(&retirees[0]);
    hri_retire(&retirees[1]);
    for (int done = 0; done < 2; done++) {
        usleep(100000);
        assert_int_equal(finished, done);
        resume();
        assert_true(eventually(&finished, done + 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_stalling_release_finds_the_device_idle)};
    return RUN_WITH_FAULTS(tests);
}
