/* Files as editors save them. Nothing else in the library knows about encodings or line ends. */
#ifndef HRI_COMPILE_ENCODING_H
#define HRI_COMPILE_ENCODING_H

#include "base/text.h"

/* Drops a byte order mark from text, and ends with LF each line that ends with CR alone. NVRTC
 * stops at the first, and reads past the second. Says whether anything changed. */
bool hri_encoding_tidy(hri_text *text);

/* Refuses UTF-16. */
hr_status hri_encoding_refuse_wide(const char *path, const hri_text *text);

/* Refuses a `//` comment whose last character swallows a line of code. In Shift-JIS, Big5 and GBK,
 * a character's second byte can be that of a backslash, which joins the next line to this one. */
hr_status hri_encoding_check_comments(const char *path, const hri_text *text);

#endif
