// Module::state_dict and Module::load_state_dict.

#include <algorithm>
#include <unordered_set>

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/overlap.h"
#include "tessera/nn/internal/slot.h"
#include "tessera/nn/module.h"
#include "tessera/ops/clone.h"
#include "tessera/ops/copy_.h"

namespace tessera::nn {
namespace {

using internal::check;
using internal::concat;
using internal::impl_of;

struct Copy {
  Tensor to;
  Tensor from;
};

TensorDict renamed(const TensorDict& state, const LoadStateDictOptions& options) {
  TensorDict result;
  for (const auto& [key, tensor] : state) {
    const std::optional<std::string> name = options.rename ? options.rename(key) : key;
    if (!name) continue;
    check(tensor.defined(), "\"", key, "\" is an undefined tensor");
    check(result.emplace(*name, tensor).second, "rename gives \"", *name, "\" for two keys");
  }
  return result;
}

std::string listing(const char* title, const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : ", ").append(item);
  return items.empty() ? "" : concat("\n  ", title, ": ", text);
}

// A source may be one of the module's own tensors under another key, as when two are swapped.
void perform(std::vector<Copy>& copies) {
  const NoGradGuard no_grad;
  std::unordered_set<const internal::Storage*> written;
  for (const Copy& copy : copies) written.insert(impl_of(copy.to).storage);
  for (Copy& copy : copies) {
    if (written.contains(impl_of(copy.from).storage)) copy.from = clone(copy.from);
  }
  for (const Copy& copy : copies) copy_(copy.to, copy.from);
}

}  // namespace

TensorDict Module::state_dict() const {
  TensorDict state;
  for (auto& [path, slot] : all_slots()) {
    if (slot->options.persistent) state.emplace(std::move(path), slot->tensor.detach());
  }
  return state;
}

LoadReport Module::load_state_dict(const TensorDict& state,
                                   const LoadStateDictOptions& options) try {
  TensorDict unused = renamed(state, options);
  LoadReport report;
  std::vector<std::string> mismatches;
  std::vector<Copy> copies;
  std::vector<NamedSlot> absent;
  for (const NamedSlot& named : all_slots()) {
    const auto& [path, slot] = named;
    if (!slot->options.persistent) continue;
    const auto source = unused.extract(path);
    if (source.empty()) {
      if (slot->options.required) absent.push_back(named);
    } else if (source.mapped().sizes() != slot->tensor.sizes()) {
      report.mismatched_keys.push_back(path);
      mismatches.push_back(concat(path, " is ", source.mapped().sizes(), " in the checkpoint and ",
                                  slot->tensor.sizes(), " in the module"));
    } else {
      internal::check_writable(slot->tensor, path);
      copies.push_back({.to = slot->tensor, .from = source.mapped()});
    }
  }
  for (const auto& [path, slot] : absent) {  // hubs store a tied tensor under one of its names
    const auto loads_it = [&](const Copy& copy) { return copy.to.is_same(slot->tensor); };
    if (std::ranges::none_of(copies, loads_it)) report.missing_keys.push_back(path);
  }
  for (const auto& [key, tensor] : unused) report.unexpected_keys.push_back(key);

  const bool has_all_keys = report.missing_keys.empty() && unused.empty();
  if ((options.strict && !has_all_keys) || (!options.skip_mismatched && !mismatches.empty())) {
    internal::fail("the checkpoint does not fit ", name(), ", which is unchanged",
                   listing("missing", report.missing_keys),
                   listing("unexpected", report.unexpected_keys),
                   listing("mis-shaped", mismatches));
  }
  perform(copies);
  return report;
} catch (const Error& error) {
  internal::rethrow_from("load_state_dict", error);
}

}  // namespace tessera::nn
