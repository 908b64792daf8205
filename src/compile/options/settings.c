#include "compile/options/settings.h"

#include "base/scratch.h"
#include "compile/compile.h"
#include "compile/lexer.h"

enum { LONGEST_NAME = 64, LONGEST_VALUE = 100000 /* Linux takes arguments up to 128 KiB */ };

static bool applies(const hri_option_rule *rule, bool is_for_link) {
    return (is_for_link ? rule->linker : rule->nvrtc) != NULL;
}

static const hri_option_rule *find_rule(const char *name, bool is_for_link) {
    for (size_t i = 0; i < hri_option_rule_count; i++) {
        const hri_option_rule *rule = &hri_option_rules[i];
        if (applies(rule, is_for_link) && strcmp(rule->name, name) == 0) return rule;
    }
    return NULL;
}

/* The fewest edits that turn `given` into `name`, of which only so much is compared. */
static size_t distance(const char *given, const char *name) {
    const size_t length = strnlen(given, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (given[j - 1] != *name);
            const size_t shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[length];
}

static hr_status refuse_name(const char *name, bool is_for_link) {
    const char *job = is_for_link ? "link" : "compile";
    if (find_rule(name, !is_for_link))
        return hri_fail(HR_ERROR_INVALID, "`%s` is an option of a %s, not of a %s", name,
                        is_for_link ? "compile" : "link", job);
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < hri_option_rule_count; i++) {
        const char *other = hri_option_rules[i].name;
        const size_t edits = strlen(name) > 3 && strstr(other, name) ? 1 : distance(name, other);
        if (!applies(&hri_option_rules[i], is_for_link) || edits >= least) continue;
        least = edits;
        nearest = other;
    }
    return hri_fail(HR_ERROR_INVALID, "no %s option is called `%.64s`; the nearest is `%s`", job,
                    name, nearest);
}

static hr_status refuse_value(const hri_option_rule *rule, const char *value, const char *wanted) {
    return hri_fail(HR_ERROR_INVALID, "option `%s` takes %s, not `%.64s`", rule->name, wanted,
                    value);
}

static hr_status read_arch(const hri_option_rule *rule, const char *value, hri_settings *settings) {
    const char *number = value;
    if (hri_starts_with(value, "sm_") || hri_starts_with(value, "compute_"))
        number = strchr(value, '_') + 1;
    const size_t digits = strspn(number, "0123456789");
    const char *suffix = number + digits;
    if (digits < 2 || digits > 3 || number[0] == '0' ||
        (*suffix && (suffix[1] || !strchr("af", *suffix))))
        return refuse_value(rule, value, "a name such as sm_90, sm_90a or compute_90");
    settings->arch = (int)strtol(number, NULL, 10);
    settings->arch_suffix[0] = *suffix;
    return HR_OK;
}

/* May replace `*value` by its usual spelling. */
static hr_status check_value(const hri_option_rule *rule, const char **value) {
    static const char *const truths[] = {"false", "true", "False", "True", "0", "1"};
    const size_t length = strnlen(*value, LONGEST_VALUE + 1);
    if (rule->type == HRI_OPTION_SWITCH || rule->type == HRI_OPTION_BOOLEAN) {
        for (size_t i = 0; i < HRI_COUNT(truths); i++) {
            if (strcmp(*value, truths[i]) != 0) continue;
            *value = truths[i % 2];
            return HR_OK;
        }
        return refuse_value(rule, *value, "true or false");
    }
    if (rule->type == HRI_OPTION_NUMBER &&
        (!length || length > 9 || strspn(*value, "0123456789") != length))
        return refuse_value(rule, *value, "a whole number that is not negative");
    if (!length || length > LONGEST_VALUE || strpbrk(*value, "\r\n"))
        return refuse_value(rule, *value, "one line of 1 to 100000 bytes");
    return HR_OK;
}

static hr_status read_option(hr_option option, bool is_for_link, hri_settings *settings) {
    if (!option.name || !option.value)
        return hri_fail(HR_ERROR_INVALID, "an option's name or value is NULL");
    const hri_option_rule *rule = find_rule(option.name, is_for_link);
    if (!rule) return refuse_name(option.name, is_for_link);
    HRI_TRY(check_value(rule, &option.value));
    if (rule->type != HRI_OPTION_LIST && hri_settings_get(settings, rule->name))
        return hri_fail(HR_ERROR_INVALID, "option `%s` is given twice", rule->name);
    if (rule->type == HRI_OPTION_SWITCH && strcmp(option.value, "false") == 0) return HR_OK;
    if (rule->refusal)
        return hri_fail(HR_ERROR_UNSUPPORTED, "option `%s` is not supported: %s", rule->name,
                        rule->refusal);
    if (strcmp(rule->name, "arch") == 0) HRI_TRY(read_arch(rule, option.value, settings));
    const char *value = hri_strings_add(&settings->values, option.value);
    HRI_TRY(settings->values.status);
    return HRI_PUSH(&settings->given, (hri_setting){rule, value});
}

hr_status hri_settings_read(const hr_option *options, size_t count, bool is_for_link,
                            hri_settings *settings) {
    static const hr_option fast_math[] = {
        {"ftz", "true"}, {"prec_div", "false"}, {"prec_sqrt", "false"}};
    if (count && !options) return hri_fail(HR_ERROR_INVALID, "`options` is NULL, with a count");
    if (count > HRI_MAX_LIST_LENGTH)
        return hri_fail(HR_ERROR_INVALID, "%zu options are given, and the limit is %d", count,
                        HRI_MAX_LIST_LENGTH);
    for (size_t i = 0; i < count; i++)
        HRI_TRY(read_option(options[i], is_for_link, settings));
    for (size_t i = 0; i < HRI_COUNT(fast_math); i++)
        if (hri_settings_is_on(settings, "use_fast_math") &&
            !hri_settings_get(settings, fast_math[i].name))
            HRI_TRY(read_option(fast_math[i], is_for_link, settings));
    return HR_OK;
}

void hri_settings_free(hri_settings *settings) {
    free(settings->given.items);
    hri_strings_free(&settings->values);
}

const char *hri_settings_get(const hri_settings *settings, const char *name) {
    for (size_t i = 0; i < settings->given.count; i++)
        if (strcmp(settings->given.items[i].rule->name, name) == 0)
            return settings->given.items[i].value;
    return NULL;
}

bool hri_settings_is_on(const hri_settings *settings, const char *name) {
    const char *value = hri_settings_get(settings, name);
    return value && strcmp(value, "true") == 0;
}

hr_status hri_settings_list(const hri_settings *settings, const char *name, hri_strings *values) {
    for (size_t i = 0; i < settings->given.count; i++)
        if (strcmp(settings->given.items[i].rule->name, name) == 0)
            hri_strings_add(values, settings->given.items[i].value);
    return values->status;
}

bool hri_settings_skip_cache(const hri_settings *settings) {
    for (size_t i = 0; i < settings->given.count; i++)
        if (settings->given.items[i].rule->skips_cache) return true;
    return false;
}

static hr_status add_clang_flags(const hri_setting *setting, bool is_link, hri_strings *flags) {
    const hri_option_rule *rule = setting->rule;
    const bool is_off = rule->type == HRI_OPTION_BOOLEAN && strcmp(setting->value, "false") == 0;
    const char *words = is_off ? rule->clang_off : rule->clang;
    if (!words || (is_link && *words))
        return hri_fail(HR_ERROR_UNSUPPORTED, "option `%s=%.64s` has no effect %s; %s", rule->name,
                        setting->value,
                        is_link ? "on a link for the CPU device" : "on the CPU device's compiler",
                        words ? "give it to each compile" : "leave it out there");
    if (*words && rule->type > HRI_OPTION_BOOLEAN) {
        hri_strings_join(flags, words, setting->value);
        return HR_OK;
    }
    while (*words) {
        const size_t length = strcspn(words, " ");
        hri_strings_add_bytes(flags, words, length);
        words += length + (words[length] == ' ');
    }
    return HR_OK;
}

static hr_status add_nvidia_flag(const hri_setting *setting, hri_tool tool, hri_strings *flags) {
    const hri_option_rule *rule = setting->rule;
    const bool is_link = tool == HRI_TOOL_LINKER;
    const char *flag = is_link ? rule->linker : rule->nvrtc, *value = setting->value;
    if (!flag || !*flag || (tool == HRI_TOOL_NVCC && rule->is_not_for_nvcc)) return HR_OK;
    if (tool == HRI_TOOL_NVCC && !hri_is_shell_safe(value))
        return hri_fail(
            HR_ERROR_INVALID,
            "nvcc passes option `%s` through a shell, so `%.64s` may hold only letters, "
            "digits, spaces and _-+=./:,",
            rule->name, value);
    if (rule->type == HRI_OPTION_SWITCH) value = "";
    if (rule->type == HRI_OPTION_BOOLEAN && is_link) value = strcmp(value, "true") ? "0" : "1";
    hri_strings_join(flags, flag, value);
    return HR_OK;
}

hr_status hri_settings_flags(const hri_settings *settings, hri_tool tool, hri_strings *flags) {
    for (size_t i = 0; i < settings->given.count; i++) {
        const hri_setting *setting = &settings->given.items[i];
        HRI_TRY(tool < HRI_TOOL_CLANG
                    ? add_nvidia_flag(setting, tool, flags)
                    : add_clang_flags(setting, tool == HRI_TOOL_CPU_LINKER, flags));
    }
    return flags->status;
}
