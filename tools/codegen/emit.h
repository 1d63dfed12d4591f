// The emitters. Each takes a resolved family and returns the text of one file.

#pragma once

#include <string>
#include <vector>

#include "tessera/tools/codegen/family.h"
#include "tessera/tools/codegen/files.h"
#include "tessera/tools/codegen/index.h"

namespace tessera::codegen {

// emit_headers.cc
std::string emit_enum_header(const Family& family, const Enum& entry);
std::string emit_operator_header(const Family& family, const Operator& op);
std::string emit_library_header(const Family& family, const std::string& library,
                                const Index& index);

// emit_wrapper.cc: the definitions behind an operator's header.
std::string emit_wrapper(const Family& family, const Operator& op, const Index& index);

// emit_backward.cc: the formula object of a wrapper, with the function that records it; and a call
// of that function.
std::string emit_backward(const Overload& overload, const Index& index);
std::string recording_call(const Overload& overload, Form form);

// emit_pointwise.cc: a wrapper's descriptor, the file that is compiled per instruction set, and the
// one for nvcc and NVRTC.
std::string emit_descriptor(const Overload& overload);
std::string emit_row_kernels(const Family& family, const Operator& op);
std::string emit_cuda_kernels(const Family& family, const Operator& op);

// emit_table.cc
std::string emit_table_header(const Family& family);
std::string emit_table(const Family& family, const Index& index);

// emit_reference.cc: the pages of docs/operators.
std::string emit_reference_page(const Family& family);
std::string emit_reference_contents(const Index& index);

// Every source file of a family, by its path from the family's package. The names are those that
// tools/rules/family.bzl expects.
Files emit_sources(const Family& family, const Index& index);

// The constant that a form hands the tracer, and its name. Only a call of a kernel or functor has
// one.
std::string emit_traced_operator(const Operator& op, const Overload& overload, Form form);
std::string traced_name(const Overload& overload, Form form);

// emit_watching.cc: the constant that a form shows a watcher, and the branch of its wrapper that
// does so.
std::string emit_watched_operator(const Operator& op, const Overload& overload, Form form);
std::string emit_watched_call(const Operator& op, const Overload& overload, Form form);

}  // namespace tessera::codegen
