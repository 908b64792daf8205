#include "support.h"

static void the_report_names_the_current_device_and_finds_it_ready(void **state) {
    (void)state;
    char *text;
    bool is_ready = false;
    REFUSED(HR_ERROR_INVALID, "`text` is NULL", hr_diagnose(NULL, &is_ready));
    OK(hr_diagnose(&text, &is_ready));
    assert_true(is_ready);
    assert_non_null(strstr(text, hr_device_name(device)));
    assert_non_null(strstr(text, hr_device_is_cpu(device) ? "for cpu." : "for cuda:"));
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_report_names_the_current_device_and_finds_it_ready)};
    return RUN_ON_EACH_DEVICE(tests);
}
