#include "tessera/cuda/internal/settings.h"

#include <atomic>

namespace tessera::internal::cuda {
namespace {

constinit std::atomic<bool> tf32 = false;
constinit thread_local int scopes_without_tf32 = 0;

}  // namespace

bool tf32_allowed() { return scopes_without_tf32 == 0 && tf32.load(std::memory_order_relaxed); }

void set_tf32_allowed(bool allowed) { tf32.store(allowed, std::memory_order_relaxed); }

NoTf32Scope::NoTf32Scope() { ++scopes_without_tf32; }

NoTf32Scope::~NoTf32Scope() { --scopes_without_tf32; }

}  // namespace tessera::internal::cuda
