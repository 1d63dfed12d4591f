// A YAML document in which every value knows its place, and says so when it is not what is asked
// for.

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tessera/tools/codegen/source_error.h"

namespace tessera::codegen {

class Item {
 public:
  // `file` is for messages. A key that is repeated is an error.
  static Item parse(const std::string& text, const std::string& file);

  const Location& where() const { return where_; }

  // For the value in a map, its key.
  const std::string& key() const { return key_; }

  bool is_map() const { return shape_ == Shape::kMap; }

  const std::string& text() const;
  bool flag() const;
  std::vector<std::string> words() const;  // of a list

  // An empty document counts as either.
  const std::vector<Item>& list() const;
  const std::vector<Item>& map() const;

  // Null if the map has no such key.
  const Item* find(std::string_view key) const;
  const Item& at(std::string_view key) const;
  void allow_keys(std::initializer_list<std::string_view> keys) const;

 private:
  enum class Shape : char { kNothing, kText, kList, kMap };

  // `count` is of the values made so far.
  template <typename Node>
  Item(const Node& node, std::string key, Location where, int depth, int& count);

  void require(Shape shape, std::string_view description) const;

  Shape shape_ = Shape::kNothing;
  std::string key_;
  Location where_;
  std::string text_;
  std::vector<Item> children_;
};

}  // namespace tessera::codegen
