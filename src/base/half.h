/* binary16 and bfloat16, as bits. Narrowing rounds once, to nearest even. */
#ifndef HRI_BASE_HALF_H
#define HRI_BASE_HALF_H

#include <stdint.h>

uint16_t hri_half_from_double(double value);
uint16_t hri_bfloat_from_double(double value);
float hri_half_to_float(uint16_t bits);
float hri_bfloat_to_float(uint16_t bits);

#endif
