/* Both compilers have, with no include, the part of this header that a kernel can use. */
