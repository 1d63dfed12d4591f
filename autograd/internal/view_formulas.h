// The derivatives that connect a view to its base after a recorded write to either.

#pragma once

#include "tessera/autograd/internal/geometry.h"
#include "tessera/autograd/internal/step.h"

namespace tessera::internal {

// For reading `view` out of `base`, whichever operators first made it.
Formula strided_view_formula(Geometry base, Geometry view);

// For a write to `view`, seen as an operator from the old base to the new. `write` is the formula
// of the write itself, whose first input and only output are the view.
Formula write_to_view_formula(Geometry base, Geometry view, Formula write);

}  // namespace tessera::internal
