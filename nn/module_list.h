// Any number of children of one type, named by their positions.
//
//   nn::ModuleList<Block>& blocks = register_module("blocks", nn::ModuleList<Block>());
//   for (int i = 0; i < depth; ++i) blocks.append(Block(width));
//   for (const Block& block : blocks) x = block.forward(x, mask);

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tessera/nn/internal/position.h"
#include "tessera/nn/module.h"

namespace tessera::nn {

template <std::derived_from<Module> T = Module>
class ModuleList : public Module {
 public:
  // Yields T&.
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    T& operator*() const { return **at_; }
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++at_;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    friend ModuleList;

    T* const* at_ = nullptr;
  };

  ModuleList() = default;

  // `count` modules, each from `make(position)`.
  template <std::invocable<std::int64_t> Make>
  ModuleList(std::int64_t count, const Make& make) {
    internal::check(count >= 0, "ModuleList: count must not be negative, got ", count);
    for (std::int64_t i = 0; i < count; ++i) append(make(i));
  }

  template <std::derived_from<T> Child>
  Child& append(Child child) {
    Child& added = register_module(std::to_string(size()), std::move(child));
    items_.push_back(&added);
    return added;
  }

  std::int64_t size() const { return std::ssize(items_); }

  // A negative index counts from the end. Throws if there is no such module.
  T& operator[](std::int64_t index) const {
    return *items_[internal::position_in("ModuleList", index, size())];
  }

  Iterator begin() const { return iterator_at(0); }
  Iterator end() const { return iterator_at(size()); }

 private:
  bool is_list() const override { return true; }

  Iterator iterator_at(std::int64_t position) const {
    Iterator iterator;
    iterator.at_ = items_.data() + position;
    return iterator;
  }

  std::vector<T*> items_;
};

}  // namespace tessera::nn
