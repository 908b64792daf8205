/* headrace_prelude.h already has the part of this header that a kernel can use. */
