// Intrusive reference counting: one pointer per handle and no separate control block.

#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tessera::internal {

// A new object has one reference, which Ref::adopt takes over.
class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  void retain() const { count_.fetch_add(1, std::memory_order_relaxed); }
  bool unique() const { return count_.load(std::memory_order_acquire) == 1; }

  // Drops a reference and returns whether it was the last. The only holder cannot race with
  // anyone, which spares most temporaries a locked instruction.
  [[nodiscard]] bool release() const {
    return unique() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

 protected:
  ~RefCounted() = default;

 private:
  mutable std::atomic<std::int32_t> count_ = 1;
};

// A handle to a RefCounted T, which `T::destroy(T*)` frees.
template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && object_->release()) T::destroy(object_);
  }

  static Ref adopt(T* object) { return Ref(object); }
  static Ref share(T* object) {
    object->retain();
    return Ref(object);
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit Ref(T* object) : object_(object) {}

  T* object_ = nullptr;
};

}  // namespace tessera::internal
