// Recurrent modules. The inputs after the first are the initial state.

#include "tessera/nn/lstm.h"
#include "tessera/nn/lstm_cell.h"
#include "tessera/nn/qrnn.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

TESSERA_CATALOG(LSTMCell) {
  return instance(nn::LSTMCell(arguments.get<std::int64_t>("input_size"),
                               arguments.get<std::int64_t>("hidden_size"),
                               {.bias = arguments.get("bias", true)}),
                  [](const auto& m, TensorList x) {
                    const auto [h, c] = m.forward(x[0], x.drop_first(1));
                    return std::vector{h, c};
                  });
}

// With `batch_sizes`, the input is packed.
TESSERA_CATALOG(LSTM) {
  nn::LSTMOptions options;
  arguments.read("num_layers", options.num_layers);
  arguments.read("bias", options.bias);
  arguments.read("batch_first", options.batch_first);
  arguments.read("dropout", options.dropout);
  arguments.read("bidirectional", options.bidirectional);
  arguments.read("proj_size", options.proj_size);
  const Tensor batch_sizes = arguments.get("batch_sizes", Tensor());
  return instance(nn::LSTM(arguments.get<std::int64_t>("input_size"),
                           arguments.get<std::int64_t>("hidden_size"), options),
                  [batch_sizes](const auto& m, TensorList x) {
                    const auto [output, h_n, c_n] =
                        batch_sizes.defined() ? m.forward_packed(x[0], batch_sizes, x.drop_first(1))
                                              : m.forward(x[0], x.drop_first(1));
                    return std::vector{output, h_n, c_n};
                  });
}

TESSERA_CATALOG(QRNN) {
  nn::QRNNOptions options;
  arguments.read("num_layers", options.num_layers);
  arguments.read("window", options.window);
  arguments.read("batch_first", options.batch_first);
  arguments.read("dropout", options.dropout);
  arguments.read("zoneout", options.zoneout);
  arguments.read("form", options.form);
  return instance(nn::QRNN(arguments.get<std::int64_t>("input_size"),
                           arguments.get<std::int64_t>("hidden_size"), options),
                  [](const auto& m, TensorList x) {
                    const auto [output, c_n] = m.forward(x[0], x.size() > 1 ? x[1] : Tensor());
                    return std::vector{output, c_n};
                  });
}

}  // namespace
}  // namespace tessera::internal::catalog
