#include "tessera/ops/by_name/value.h"

#include "tessera/core/internal/check.h"

namespace tessera::internal::by_name {

Value::Value() = default;
Value::Value(std::nullopt_t) {}
Value::Value(Scalar number) : content_(number) {}
Value::Value(std::string text) : content_(std::move(text)) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(DType dtype) : Value(std::string(to_string(dtype))) {}
Value::Value(Ints list) : content_(std::move(list)) {}
Value::Value(Floats list) : content_(std::move(list)) {}
Value::Value(Tensors list) : content_(std::move(list)) {}
Value::Value(Subscripts list) : content_(std::move(list)) {}
Value::Value(Generator generator) : content_(std::move(generator)) {}

Value::Value(Tensor tensor) {
  if (tensor.defined()) content_ = std::move(tensor);
}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

Value& Value::operator=(Value other) noexcept {
  content_ = std::move(other.content_);
  return *this;
}

std::string to_string(const Value& value) {
  if (const auto* number = value.get_if<Scalar>()) return tessera::to_string(*number);
  if (const auto* text = value.get_if<std::string>()) return concat("'", *text, "'");
  if (const auto* list = value.get_if<Ints>()) return tessera::to_string(IntList(*list));
  if (const auto* list = value.get_if<Floats>()) return tessera::to_string(FloatList(*list));
  if (const auto* list = value.get_if<Tensors>())
    return concat("list of ", list->size(), " tensors");
  if (const auto* list = value.get_if<Subscripts>())
    return tessera::to_string(SubscriptList(*list));
  if (const auto* tensor = value.get_if<Tensor>()) {
    return concat(tensor->dtype(), " tensor of shape ", tensor->sizes());
  }
  return value.is_none() ? "None" : "a generator";
}

}  // namespace tessera::internal::by_name
