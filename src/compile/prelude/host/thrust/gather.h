#include "../detail/thrust.h"
