// A plan runs without the interpreter's lock, and the cache's own lock is never taken with it.

#include "tessera/tools/python/compile.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

#include "tessera/core/internal/check.h"
#include "tessera/core/internal/observer.h"
#include "tessera/jit/internal/plan_cache.h"
#include "tessera/tools/python/gil.h"
#include "tessera/tools/python/values.h"

namespace tessera::internal::python {
namespace {

using nb::literals::operator""_a;

// A list or dict may hold itself.
void check_depth(int depth) {
  constexpr int kMaxDepth = 1000;
  if (depth <= kMaxDepth) return;
  throw Error("compile",
              concat("tuples, lists and dicts must be nested at most ", kMaxDepth, " deep"));
}

bool is_sequence(nb::handle object) {
  return PyTuple_CheckExact(object.ptr()) || PyList_CheckExact(object.ptr());
}

// Rebuilds tuples, lists and dicts, with `change(leaf)` for all else.
nb::object map_leaves(nb::handle object, absl::FunctionRef<nb::object(nb::handle)> change,
                      int depth = 0) {
  check_depth(depth);
  if (PyDict_CheckExact(object.ptr())) {
    nb::dict mapped;
    for (const auto [key, value] : nb::borrow<nb::dict>(object))
      mapped[key] = map_leaves(value, change, depth + 1);
    return mapped;
  }
  if (!is_sequence(object)) return change(object);
  nb::list mapped;
  for (const nb::handle item : object) mapped.append(map_leaves(item, change, depth + 1));
  return PyList_CheckExact(object.ptr()) ? nb::object(mapped) : nb::tuple(mapped);
}

void check_plain(nb::handle object) {
  PyObject* const p = object.ptr();
  if (object.is_none() || PyBool_Check(p) || PyLong_CheckExact(p) || PyFloat_CheckExact(p) ||
      PyUnicode_CheckExact(p)) {
    return;
  }
  throw Error("compile", concat("a compiled function takes and returns tensors, numbers, strings "
                                "and None, and tuples, lists and dicts of those, got ",
                                class_name(object)));
}

// The type's address keeps 1, 1.0, True and (1,) apart.
void add_to(jit::Signature& signature, nb::handle object, int depth = 0) {
  check_depth(depth);
  signature.word(reinterpret_cast<std::intptr_t>(object.type().ptr()));
  if (const Tensor* const tensor = as_tensor(object)) return signature.tensor(*tensor);
  if (is_sequence(object)) {
    signature.word(static_cast<std::int64_t>(nb::len(object)));
    for (const nb::handle item : object) add_to(signature, item, depth + 1);
    return;
  }
  if (PyDict_CheckExact(object.ptr())) {
    signature.word(static_cast<std::int64_t>(nb::len(object)));
    for (const auto [key, value] : nb::borrow<nb::dict>(object)) {
      check_plain(key);
      add_to(signature, key);
      add_to(signature, value, depth + 1);
    }
    return;
  }
  check_plain(object);
  if (PyFloat_CheckExact(object.ptr()))
    return jit::visit_parts(nb::cast<double>(object), signature);
  jit::visit_parts(to_text(nb::repr(object)), signature);
}

jit::Signature signature_of(nb::handle args, nb::handle kwargs) {
  jit::Signature signature;
  add_to(signature, args);
  add_to(signature, kwargs);
  return signature;
}

class PythonInvocation final : public jit::Invocation {
 public:
  PythonInvocation(nb::handle function, nb::handle args, nb::handle kwargs)
      : function_(function), args_(args), kwargs_(kwargs) {}

  nb::object take_result() { return std::move(result_); }

  void run_eagerly() override {
    const nb::gil_scoped_acquire acquired;
    result_ = function_(*args_, **kwargs_);
  }

  // An ellipsis holds each tensor's place.
  void deliver(const void* rest, std::vector<Tensor> tensors) override {
    const nb::gil_scoped_acquire acquired;
    auto next = tensors.begin();
    result_ = map_leaves(*static_cast<const nb::object*>(rest), [&](nb::handle leaf) {
      return leaf.is(nb::ellipsis()) ? to_python(*next++) : nb::borrow(leaf);
    });
  }

  jit::TracedResult trace(TensorList tensors) override {
    const nb::gil_scoped_acquire acquired;
    const Tensor* next = tensors.begin();
    const auto stand_in = [&](nb::handle leaf) {
      return as_tensor(leaf) != nullptr ? to_python(*next++) : nb::borrow(leaf);
    };
    const nb::object args = map_leaves(args_, stand_in);
    const nb::object kwargs = map_leaves(kwargs_, stand_in);
    const jit::Signature before = signature_of(args, kwargs);
    nb::object result;
    try {
      result = function_(*args, **kwargs);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_RuntimeError)) throw;
      fail(to_text(nb::str(error.value())));
    }
    const jit::Signature after = signature_of(args, kwargs);
    if (after.words != before.words ||
        !std::ranges::equal(after.tensors, before.tensors, &Tensor::is_same)) {
      refuse_tracing("changes a list or dict among its arguments");
    }

    jit::TracedResult traced;
    nb::object rest = map_leaves(result, [&](nb::handle leaf) -> nb::object {
      const Tensor* const tensor = as_tensor(leaf);
      if (tensor == nullptr) return check_plain(leaf), nb::borrow(leaf);
      traced.tensors.push_back(*tensor);
      return nb::ellipsis();
    });
    traced.rest = std::shared_ptr<const nb::object>(new nb::object(std::move(rest)),
                                                    [](const nb::object* object) {
                                                      const nb::gil_scoped_acquire again;
                                                      delete object;
                                                    });
    return traced;
  }

 private:
  nb::handle function_;
  nb::handle args_;
  nb::handle kwargs_;
  nb::object result_;
};

// Under the interpreter's lock. An entry goes with its object.
using PlansByObject = std::unordered_map<PyObject*, std::shared_ptr<jit::PlanCache>>;

struct Compiled {
  nb::object call(const nb::args& args, const nb::kwargs& kwargs) const {
    if (!jit::PlanCache::is_in_use()) return function(*args, **kwargs);
    const jit::Signature signature = signature_of(args, kwargs);
    PythonInvocation invocation(function, args, kwargs);
    {
      const WithoutGil released;
      plans->call(signature, invocation);
    }
    return invocation.take_result();
  }

  // A plan captures the tensors of one object, so each has plans of its own.
  std::shared_ptr<jit::PlanCache> plans_of(nb::handle object) const {
    if (const auto found = by_object->find(object.ptr()); found != by_object->end()) {
      return found->second;
    }
    const auto forget = [all = std::weak_ptr(by_object), key = object.ptr()] {
      // Freeing plans may run Python code, so that happens once they are out of the map.
      if (const auto map = all.lock()) const auto entry = map->extract(key);
    };
    try {
      nb::module_::import_("weakref").attr("finalize")(object, nb::cpp_function(forget));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
      throw Error("compile", concat("the object of a compiled method must allow weak references, "
                                    "which ",
                                    class_name(object), " does not"));
    }
    return by_object->try_emplace(object.ptr(), std::make_shared<jit::PlanCache>(options))
        .first->second;
  }

  nb::callable function;
  tessera::jit::CompileOptions options;
  std::shared_ptr<jit::PlanCache> plans;
  std::shared_ptr<PlansByObject> by_object;  // null unless `function` would bind as a method
};

nb::object bind(nb::pointer_and_handle<Compiled> self, nb::handle object, nb::handle /*type*/) {
  const Compiled& method = *self.p;
  if (object.is_none() || !method.by_object) return nb::borrow(self.h);
  return nb::cast(
      Compiled{.function = nb::borrow<nb::callable>(method.function.attr("__get__")(object)),
               .options = method.options,
               .plans = method.plans_of(object),
               .by_object = nullptr});
}

// A compiled method that its object keeps is a cycle, which the collector has to see. The object's
// dict is what breaks it.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Compiled>(self)->function.ptr());
  return 0;
}

Compiled compile(nb::callable function, std::int64_t max_plans, bool strict) {
  const tessera::jit::CompileOptions options = {.max_plans = max_plans, .strict = strict};
  const bool binds = nb::isinstance(function, nb::module_::import_("types").attr("FunctionType"));
  return {.function = std::move(function),
          .options = options,
          .plans = std::make_shared<jit::PlanCache>(options),
          .by_object = binds ? std::make_shared<PlansByObject>() : nullptr};
}

}  // namespace

void define_compile(nb::module_& module) {
  const nb::call_guard<WithoutGil> released;
  const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse)}, {0, nullptr}};
  nb::class_<Compiled>(module, "Compiled", "What compile returns.", nb::is_final(),
                       nb::type_slots(slots))
      .def("__call__", &Compiled::call)
      .def("__get__", &bind, "instance"_a.none(), "owner"_a.none() = nb::none())
      .def(
          "graph", [](const Compiled& self) { return self.plans->graph().text; }, released,
          "The plan that was used last.")
      .def(
          "plan_count", [](const Compiled& self) { return self.plans->plan_count(); }, released)
      .def(
          "freeze", [](const Compiled& self) { self.plans->freeze(); }, released,
          "Traces no more: a call that no plan suits runs eagerly.")
      .def(
          "clear", [](const Compiled& self) { self.plans->clear(); }, released,
          "Forgets every plan, and undoes freeze.");
  module.attr("Compiled").attr("__module__") = "tessera";
  module.def("compile", &compile, "function"_a, nb::kw_only(),
             "max_plans"_a = tessera::jit::CompileOptions().max_plans, "strict"_a = false,
             "A function that gives the same results, fused. It is traced at its first call.");
  module.def("is_fusion_enabled", &tessera::jit::is_fusion_enabled);
  module.def("set_fusion_enabled", &tessera::jit::set_fusion_enabled, "enabled"_a);
}

}  // namespace tessera::internal::python
