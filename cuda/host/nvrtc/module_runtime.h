// Compiled once, without instrumentation, and linked into every shared object of kernels: what
// <device_functions.h> and the compiler's hooks expect, on top of the HostServices.
//
// The object has a `place` of its own, which is brought up to date whenever a thread gets its turn.

#pragma once

#include <cuda_runtime.h>

#include "tessera/cuda/host/nvrtc/host_services.h"

extern "C" {

// Filled in by the loader.
[[gnu::visibility("default")]] cuda_stand_in::HostServices host_services;

// From the linker.
[[gnu::visibility("hidden")]] extern const char __ehdr_start[], _end[];
}

namespace cuda_stand_in {

Place place;

void resume_thread() { place = *host_services.place; }

unsigned long long meet_warp(WarpFunction function, unsigned mask, unsigned long long value,
                             unsigned operand, int width) noexcept {
  value = host_services.meet_warp(function, mask, value, operand, width);
  resume_thread();
  return value;
}

int meet_block(bool predicate, int line) noexcept {
  const int votes = host_services.meet_block(predicate, line);
  resume_thread();
  return votes;
}

void await_earlier_work() noexcept { host_services.await_earlier_work(); }

void trap() noexcept {
  host_services.trap();
  __builtin_unreachable();
}

// The object's own constants are device memory.
static void check(const void* address, std::size_t bytes, bool has_known_size, bool writes) {
  if (address >= __ehdr_start && address < _end) return;
  host_services.check_access(address, bytes, has_known_size, writes);
}

extern "C" {

#define TESSERA_HOOKS(n)                                                                 \
  void __asan_load##n##_noabort(const void* address) { check(address, n, true, false); } \
  void __asan_store##n##_noabort(const void* address) { check(address, n, true, true); }

TESSERA_HOOKS(1)
TESSERA_HOOKS(2)
TESSERA_HOOKS(4)
TESSERA_HOOKS(8)
TESSERA_HOOKS(16)

#undef TESSERA_HOOKS

void __asan_loadN_noabort(const void* address, std::size_t n) { check(address, n, false, false); }
void __asan_storeN_noabort(const void* address, std::size_t n) { check(address, n, false, true); }
void __asan_handle_no_return() {}

}  // extern "C"
}  // namespace cuda_stand_in
