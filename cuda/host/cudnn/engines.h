// The stand-in's engines. Each has one of the habits of cuDNN's own, and the heuristics rank the
// harmful ones first, so that a caller who ignores a note or a refusal gets a wrong result.

#pragma once

#include <cudnn.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "tessera/cuda/host/cudnn/operation.h"

namespace cuda_stand_in::cudnn {

enum class Engine : std::uint8_t {
  kFourier,       // for float32; leaks the largest result into the others
  kTensorCore,    // for aligned tensors other than float64; rounds to TF32, and may round 16 bits
                  // twice
  kAtomic,        // for gradients; its last bits change from run to run
  kUncompilable,  // no plan can be built
  kUngrouped,     // refuses groups when its plan is built, and dilation only when it runs
  kPlain,         // the fall-back, and the only one without a workspace
};

std::vector<Engine> rank_engines(const Operation& operation, cudnnBackendHeurMode_t mode);
std::vector<cudnnBackendNumericalNote_t> notes_of(Engine engine);
std::int64_t workspace_bytes(Engine engine, const Operation& operation);

// These throw a Refusal if the engine does.
void build_plan(Engine engine, const Operation& operation);
Inaccuracy start_run(Engine engine, const Operation& operation);

// For tests, and for the calling thread.
struct Control {
  std::vector<Engine> runs;  // filled while `records_runs`
  bool records_runs = false;
  bool has_engines = true;
  bool has_fall_back = true;
  std::int64_t extra_workspace_bytes = 0;  // for the engines that have one
  std::optional<Engine> fastest;           // the others then take far longer
  cudnnStatus_t run_status = CUDNN_STATUS_SUCCESS;
};

Control& control();

}  // namespace cuda_stand_in::cudnn
