// What the manual's samples take for granted. They are compiled, never linked.

#pragma once

#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "tessera/autograd/function.h"
#include "tessera/autograd/grad.h"
#include "tessera/core/io/npy.h"
#include "tessera/core/io/safetensors.h"
#include "tessera/cuda/memory.h"
#include "tessera/cuda/stream.h"
#include "tessera/examples/resnet/model.h"
#include "tessera/nn/batch_norm.h"
#include "tessera/nn/checkpoint.h"
#include "tessera/nn/clip_grad.h"
#include "tessera/nn/conv2d.h"
#include "tessera/nn/data_loader.h"
#include "tessera/nn/linear.h"
#include "tessera/nn/lstm.h"
#include "tessera/nn/optim/adam.h"
#include "tessera/nn/optim/lr_scheduler.h"
#include "tessera/nn/parallel/distributed_data_parallel.h"
#include "tessera/nn/parallel/distributed_sampler.h"
#include "tessera/nn/relu.h"
#include "tessera/nn/sequential.h"
#include "tessera/nn/training_state.h"
#include "tessera/ops/add.h"
#include "tessera/ops/affine_grid.h"
#include "tessera/ops/arange.h"
#include "tessera/ops/cross_entropy.h"
#include "tessera/ops/exp.h"
#include "tessera/ops/gelu.h"
#include "tessera/ops/grid_sample.h"
#include "tessera/ops/maximum.h"
#include "tessera/ops/mul.h"
#include "tessera/ops/rand.h"
#include "tessera/ops/randn.h"
#include "tessera/ops/sigmoid.h"
#include "tessera/ops/sin.h"
#include "tessera/ops/sqrt.h"
#include "tessera/ops/sub.h"
#include "tessera/ops/sum.h"
#include "tessera/ops/to.h"
#include "tessera/ops/zeros.h"
#include "tessera/tests/harness/assertions.h"

namespace tessera::sample {

extern Tensor x, y, images, labels;
extern std::vector<Tensor> matrices, biases;
extern TensorDict weights;
extern nn::Linear model, block;
extern nn::DataLoader loader;
extern std::filesystem::path path;
extern std::vector<std::string> files;
extern std::uint8_t* pixels;
extern float* buffer;
extern std::int64_t height, width, pitch, n;

void step();
Tensor read_images(const std::vector<std::string>& files, const Tensor& indices);

}  // namespace tessera::sample
