/* The compilers' part of hr_diagnose. Each function appends lines to `text`. */
#ifndef HRI_COMPILE_BUILD_SURVEY_H
#define HRI_COMPILE_BUILD_SURVEY_H

#include "base/text.h"
#include "compile/compile.h"

/* One entry: a label, and beside it a value, whose later lines are indented under its first. */
void hri_survey_entry(hri_text *text, const char *label, const char *format, ...) HRI_PRINTF(3);

/* The target's tools and headers. Tells whether its compiler built a kernel. */
bool hri_survey_tools(const hri_target *target, hri_text *text);

void hri_survey_cache(hri_text *text);

#endif
