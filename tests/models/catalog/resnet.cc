// The network of examples/resnet.

#include "tessera/examples/resnet/model.h"
#include "tessera/ops/max_pool2d.h"
#include "tessera/ops/relu.h"
#include "tessera/tools/python/catalog/catalog.h"

namespace tessera::internal::catalog {
namespace {

TESSERA_CATALOG(ResNet18) {
  resnet::ResNet18 model;
  if (arguments.get("float64", false)) model.to(DType::kFloat64);
  return instance(std::move(model));
}

// Gives the input of the pooling, and then the result of each ReLU in turn.
TESSERA_CATALOG(ResNet18Activations) {
  return instance(resnet::ResNet18(), [](const resnet::ResNet18& m, TensorList inputs) {
    std::vector<Tensor> results = {m.bn1.forward(m.conv1.forward(inputs[0]))};
    Tensor x = relu(max_pool2d(results[0], 3, {.stride = 2, .padding = 1}));
    results.push_back(x);
    for (const nn::Sequential* layer : {&m.layer1, &m.layer2, &m.layer3, &m.layer4}) {
      for (std::int64_t i = 0; i < layer->size(); ++i) {
        const auto& block = layer->at<resnet::BasicBlock>(i);
        results.push_back(relu(block.bn1.forward(block.conv1.forward(x))));
        x = block.forward(x);
        results.push_back(x);
      }
    }
    return results;
  });
}

}  // namespace
}  // namespace tessera::internal::catalog
