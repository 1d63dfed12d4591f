#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

OPERATOR_RECORD(squared_relu) {
  op.dtypes(kFloating).reference(elementwise([](Real x) { return x < 0 ? 0 : x * x; }));
  op.unary_samples();
  op.sample({literal({-kInf, -0.0, kInf, kNaN})});
}

}  // namespace
}  // namespace tessera::harness
