#include "tessera/tools/codegen/emit.h"

namespace tessera::codegen {

Files emit_sources(const Family& family, const Index& index) {
  const std::string include = "_include/";
  Files files;
  files["table.gen.cc"] = emit_table(family, index);
  files[include + library_header(family.name, "table")] = emit_table_header(family);
  for (const Enum& entry : family.enums) {
    files[include + enum_header(entry.name)] = emit_enum_header(family, entry);
  }
  for (const Operator& op : family.operators) {
    const IndexedOperator& indexed = index.operators.at(op.name);
    files[include + index.header_of(op.name)] = emit_operator_header(family, op);
    files[op.name + ".gen.cc"] = emit_wrapper(family, op, index);
    if (!indexed.functors.empty()) {
      files[op.name + "_cpu.gen.cc"] = emit_row_kernels(family, op);
      files[op.name + "_cuda.gen.cu"] = emit_cuda_kernels(family, op);
    }
    for (const std::string& library : indexed.libraries) {
      files[include + library_header(family.name, library)] =
          emit_library_header(family, library, index);
    }
  }
  return files;
}

}  // namespace tessera::codegen
