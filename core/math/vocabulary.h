// What a pointwise functor is written in: arithmetic, comparisons, and the exact functions of
// vec.h, on a vector type `V` that the back end supplies.

#pragma once

#include "tessera/core/math/vec.h"
