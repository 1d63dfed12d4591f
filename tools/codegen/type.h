// The types of a schema, and how C++ spells them.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::codegen {

enum class Kind : char {
  kTensor,
  kIndexTensor,
  kBoolTensor,
  kOperand,  // Tensor|Scalar
  kTensorList,
  kSubscriptList,
  kIntList,
  kFloatList,
  kInt,
  kFloat,
  kBool,
  kScalar,
  kDType,
  kDevice,
  kGenerator,
  kString,
  kEnum,
};

struct Type {
  // Any other capitalised name is taken for an enum, which the index must then know.
  static std::optional<Type> parse(std::string_view text);

  bool is_tensor() const { return kind <= Kind::kOperand; }
  bool has_tensors() const { return kind <= Kind::kTensorList; }
  bool is_differentiable() const {
    return has_tensors() && kind != Kind::kIndexTensor && kind != Kind::kBoolTensor;
  }

  // Tensors and lists have a None of their own.
  bool needs_optional() const { return optional && kind > Kind::kFloatList; }

  std::string as_parameter() const;
  std::string as_member() const;  // owns its value

  // For the by-name table: the Type of a parameter, and the function that unboxes one.
  std::string boxed_type() const;
  std::string unbox(std::string_view value) const;

  // A default as the schema spells it, in C++ and as a by-name Value. Nothing if it does not suit
  // this type. `choices` are the values of an enum.
  std::optional<std::string> cpp_default(std::string_view text,
                                         const std::vector<std::string>& choices = {}) const;
  std::string boxed_default(std::string_view text) const;

  friend bool operator==(const Type&, const Type&) = default;

  Kind kind = Kind::kTensor;
  bool optional = false;
  std::string name;      // without the '?'
  bool or_ints = false;  // `int[]|Side`, whose kind and name are the enum's
};

// For messages.
std::string known_types();

const std::vector<std::string>& dtype_names();

}  // namespace tessera::codegen
