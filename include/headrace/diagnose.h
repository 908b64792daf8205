/* What is installed, and what is missing. */
#ifndef HEADRACE_DIAGNOSE_H
#define HEADRACE_DIAGNOSE_H

#include <headrace/status.h>

HR_BEGIN_DECLS

/* Text for a person, which the caller frees: the driver, the devices, the compilers and their
 * headers, the cache, and how to mend what is missing or broken. Its wording may change.
 * `is_ready`, unless NULL, tells whether the current device opens and its compiler works.
 *
 * What it finds wrong is in the text, and does not fail the call. It blocks while it loads the
 * driver and tries each compiler, and it makes the cache's folder. It creates no context. */
HR_API hr_status hr_diagnose(char **text, bool *is_ready);

/* The disk cache's folder, which the caller frees. It fails if nothing can be written there. */
HR_API hr_status hr_cache_folder(char **path);

HR_END_DECLS

#endif
