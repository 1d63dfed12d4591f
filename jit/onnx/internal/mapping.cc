#include "tessera/jit/onnx/internal/mapping.h"

namespace tessera::internal::onnx {

const Mapping* find_mapping(std::string_view key) {
  for (const Mappings family :
       {activation_mappings(), attention_mappings(), binary_mappings(), convolution_mappings(),
        copy_mappings(), creation_mappings(), indexing_mappings(), linalg_mappings(),
        normalization_mappings(), pooling_mappings(), recurrent_mappings(), reduction_mappings(),
        resize_mappings(), sequence_mappings(), subscript_mappings(), unary_mappings(),
        view_mappings(), warp_mappings()}) {
    for (const Mapping& mapping : family) {
      if (mapping.key == key) return &mapping;
    }
  }
  return nullptr;
}

}  // namespace tessera::internal::onnx
