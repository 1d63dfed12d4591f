#include "tessera/core/dlpack.h"

#include <dlpack/dlpack.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "gtest/gtest.h"

#include "tessera/core/internal/make_tensor.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera {
namespace {

using harness::has_elements;
using harness::throws;

// Another library's [2, 3] tensor, which counts the calls of its deleter.
template <typename Managed = DLManagedTensorVersioned>
struct Producer {
  Producer() {
    managed.dl_tensor = {.data = values.data(),
                         .device = {.device_type = kDLCPU, .device_id = 0},
                         .ndim = 2,
                         .dtype = {.code = kDLFloat, .bits = 32, .lanes = 1},
                         .shape = shape.data(),
                         .strides = strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<Producer*>(self->manager_ctx)->deleted; };
    if constexpr (requires { managed.version; }) managed.version = {.major = 1, .minor = 0};
  }

  std::array<float, 8> values = {0, 1, 2, 3, 4, 5, 6, 7};
  std::array<std::int64_t, 2> shape = {2, 3};
  std::array<std::int64_t, 2> strides = {1, 2};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set before use.
  Managed managed{};
  int deleted = 0;
};

template <typename Managed>
void check_import() {
  Producer<Managed> producer;
  producer.managed.dl_tensor.byte_offset = sizeof(float);
  Tensor x = from_dlpack(&producer.managed);
  producer.values[1] = 9;
  EXPECT_TRUE(has_elements(x, {{9, 3, 5}, {2, 4, 6}}));
  Tensor view = x.detach();
  x = Tensor();
  EXPECT_EQ(producer.deleted, 0);
  view = Tensor();
  EXPECT_EQ(producer.deleted, 1);
}

TEST(FromDLPack, SharesMemoryAndDeletesOnce) { check_import<DLManagedTensorVersioned>(); }
TEST(FromDLPack, TakesTheLegacyStruct) { check_import<DLManagedTensor>(); }

TEST(FromDLPack, AcceptsWhatTheProducerMayLeaveOut) {
  Producer producer;
  DLTensor& source = producer.managed.dl_tensor;
  producer.managed.deleter = nullptr;
  producer.shape = {1, 3};
  producer.strides = {-3, 2};
  EXPECT_TRUE(has_elements(from_dlpack(&producer.managed), {{0, 2, 4}}));
  source.strides = nullptr;
  EXPECT_TRUE(has_elements(from_dlpack(&producer.managed), {{0, 1, 2}}));
  source.ndim = 0;
  source.shape = nullptr;
  EXPECT_TRUE(has_elements(from_dlpack(&producer.managed), 0));

  Producer empty;
  empty.shape = {0, 3};
  empty.managed.dl_tensor.data = nullptr;
  EXPECT_EQ(from_dlpack(&empty.managed).numel(), 0);
  EXPECT_EQ(empty.deleted, 1);
}

TEST(FromDLPack, RefusesWhatItCannotHoldAndLeavesItToTheCaller) {
  using Managed = DLManagedTensorVersioned;
  const auto expect_refused = [](void (*spoil)(Managed&), std::string_view message) {
    Producer producer;
    spoil(producer.managed);
    EXPECT_TRUE(throws([&] { from_dlpack(&producer.managed); }, message));
    EXPECT_EQ(producer.deleted, 0) << message;
  };
  expect_refused([](Managed& m) { m.version.major = 2; }, "version of DLPack must be 1, got 2.0");
  expect_refused([](Managed& m) { m.dl_tensor.dtype.code = kDLUInt; }, "got uint32");
  expect_refused([](Managed& m) { m.dl_tensor.dtype.code = kDLComplex; }, "got complex32");
  expect_refused([](Managed& m) { m.dl_tensor.dtype.lanes = 4; }, "one lane, got 4");
  expect_refused([](Managed& m) { m.dl_tensor.device.device_type = kDLMetal; }, "device type 8");
  expect_refused([](Managed& m) { m.dl_tensor.ndim = -1; }, "ndim must be in [0, 64], got -1");
  expect_refused([](Managed& m) { m.dl_tensor.shape = nullptr; }, "shape must not be null");
  expect_refused([](Managed& m) { m.dl_tensor.byte_offset = 2; }, "aligned to 4 bytes");
  expect_refused([](Managed& m) { m.dl_tensor.strides[1] = -1; },
                 "from_dlpack: stride must not be negative, got [1, -1]");
  EXPECT_TRUE(throws([] { from_dlpack(static_cast<Managed*>(nullptr)); }, "must not be null"));
}

TEST(DLPack, KeepsTheReadOnlyFlag) {
  Producer producer;
  producer.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const Tensor view = from_dlpack(&producer.managed).detach();
  EXPECT_TRUE(throws([&] { internal::check_writable(view, "out"); }, "out must be writable"));
  EXPECT_TRUE(throws([&] { static_cast<void>(to_dlpack_legacy(view)); }, "must be writable"));
  DLManagedTensorVersioned* const exported = to_dlpack(view);
  EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  exported->deleter(exported);
}

TEST(ToDLPack, DescribesAViewAndKeepsItAlive) {
  Producer producer;
  DLManagedTensorVersioned* const exported =
      to_dlpack(internal::make_alias(from_dlpack(&producer.managed), 2, 3, 1));
  const DLTensor& view = exported->dl_tensor;
  EXPECT_EQ(exported->version.major, 1U);
  EXPECT_EQ(exported->flags, 0U);
  EXPECT_EQ(static_cast<char*>(view.data) + view.byte_offset,
            static_cast<void*>(&producer.values[1]));
  EXPECT_TRUE(view.ndim == 1 && view.shape[0] == 2 && view.strides[0] == 3);
  EXPECT_EQ(view.device.device_type, kDLCPU);
  EXPECT_EQ(producer.deleted, 0);
  exported->deleter(exported);
  EXPECT_EQ(producer.deleted, 1);
}

TEST(ToDLPack, EveryDTypeGoesThereAndBack) {
  constexpr std::array kCodes = {kDLBool, kDLUInt,  kDLInt,    kDLInt,   kDLInt,
                                 kDLInt,  kDLFloat, kDLBfloat, kDLFloat, kDLFloat};
  for (const DType dtype : harness::kAllDTypes.to_vector()) {
    const Tensor x = tensor({1, 0}, {.dtype = dtype, .requires_grad = is_floating_point(dtype)});
    DLManagedTensor* const exported = to_dlpack_legacy(x);
    EXPECT_EQ(exported->dl_tensor.dtype.code, kCodes[static_cast<int>(dtype)]) << dtype;
    EXPECT_EQ(exported->dl_tensor.dtype.bits, 8 * size_of(dtype)) << dtype;
    const Tensor back = from_dlpack(exported);
    EXPECT_TRUE(back.dtype() == dtype && back.data_ptr() == x.data_ptr() && !back.requires_grad());
  }
}

}  // namespace
}  // namespace tessera
