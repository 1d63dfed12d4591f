#include <algorithm>
#include <utility>
#include <vector>

#include "tessera/tests/harness/record.h"

namespace tessera::harness {
namespace {

// A view computes nothing, so a large sample is there for the threads of its backward.
Input large() { return uniform({5, 83, 81}).as(DType::kFloat32); }

Array unchanged(const Call& call) { return call.array("input"); }

// Other shapes of the same elements.

Reference reshaped_to(const char* parameter) {
  return [parameter](const Call& call) {
    const Array x = call.array("input");
    Ints sizes = call.ints(parameter);
    std::int64_t known = 1;
    for (const std::int64_t size : sizes) known *= size == -1 ? 1 : size;
    for (std::int64_t& size : sizes) size = size == -1 ? x.numel() / known : size;
    return x.reshaped(sizes);
  };
}

void add_shape_samples(Record op) {
  // Splitting a dimension is possible with any strides.
  op.sample({uniform({4, 6}), {2, 2, 3, -1}});
  op.sample({uniform({4, 6}), {1, 4, 1, 6}});
  op.sample({uniform({}), {1, 1}});
  op.sample({uniform({1, 1}), Ints{}});
  op.sample({uniform({0, 3}), {3, -1, 2}});
  op.sample({large(), {5, 83, 9, 9}});
  op.error({uniform({4, 6}), {5, 5}}, "[5, 5]");
  op.error({uniform({4, 6}), {5, -1}}, "[5, -1]");
  op.error({uniform({4, 6}), {-1, -1}}, "[-1, -1]");
  op.error({uniform({4, 6}), {-2, -12}}, "[-2, -12]");
  op.error({uniform({0, 6}), {0, -1}}, "[0, -1]");
}

Array reinterpreted(const Array& x, DType dtype) {
  Ints sizes = x.sizes();
  if (!sizes.empty()) sizes.back() = sizes.back() * size_of(x.dtype()) / size_of(dtype);
  const Tensor bytes = x.to_tensor();
  return Array(from_blob(bytes.data_ptr(), sizes, {.dtype = dtype}));
}

Results reference_view(const Call& call) {
  if (call.has("dtype")) return reinterpreted(call.array("input"), call.dtype("dtype"));
  return reshaped_to("size")(call);
}

OPERATOR_RECORD(view) {
  add_shape_samples(op.reference(reference_view));
  op.sample({uniform({3, 8}), DType::kUInt8}).contiguous_only();
  op.sample({uniform({3, 8}), DType::kInt64}).contiguous_only();
  op.sample({uniform({3, 4}).as(DType::kFloat32), DType::kInt32});
  op.error({uniform({2, 3}), DType::kFloat64}, "float64");
  op.error({uniform({}), DType::kInt8}, "int8");
  op.sample({uniform({2, 3, 4}), {4, 6}}).contiguous_only();
  op.sample({uniform({2, 3, 4}), -1}).contiguous_only();
}

OPERATOR_RECORD(reshape) {
  add_shape_samples(op.reference(reshaped_to("shape")));
  op.sample({uniform({2, 3, 4}), {4, 6}});
  op.sample({large(), -1});
}

Array reference_flatten(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t start = x.wrap(call.integer("start_dim"));
  const std::int64_t end = x.wrap(call.integer("end_dim"));
  Ints sizes;
  for (std::int64_t d = 0; d < x.dim(); ++d) {
    if (d <= start || d > end) sizes.push_back(1);
    sizes.back() *= x.size(d);
  }
  return x.reshaped(sizes.empty() ? Ints{1} : sizes);
}

OPERATOR_RECORD(flatten) {
  op.reference(reference_flatten);
  for (const Input& x : {uniform({}), uniform({2, 0, 3}), uniform({2, 3, 4}), large()}) {
    op.sample({x});
  }
  op.sample({uniform({2, 3, 4, 2}), 1});
  op.sample({uniform({2, 3, 4, 2}), 1, -2});
  op.sample({uniform({2, 3, 4, 2}), 2, 2});
  op.sample({uniform({0, 3, 4}), 1});
  op.error({uniform({2, 3, 4}), 2, 1}, "start_dim");
  op.error({uniform({2, 3, 4}), 0, 3}, "end_dim must be in [-3, 2], got 3");
}

Array reference_unflatten(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t dim = x.wrap(call.integer("dim"));
  Ints parts = call.ints("sizes");
  std::int64_t known = 1;
  for (const std::int64_t size : parts) known *= size == -1 ? 1 : size;
  for (std::int64_t& size : parts) size = size == -1 ? x.size(dim) / known : size;
  Ints sizes = x.sizes();
  sizes.insert(sizes.erase(sizes.begin() + dim), parts.begin(), parts.end());
  return x.reshaped(sizes);
}

OPERATOR_RECORD(unflatten) {
  op.reference(reference_unflatten);
  op.sample({uniform({2, 12, 3}), 1, {2, -1, 3}});
  op.sample({uniform({2, 3}), -1, 3});
  op.sample({uniform({0, 4}), 1, {-1, 2}});
  op.sample({uniform({0, 4}), 0, {3, 0}});
  op.sample({large(), -1, {9, 9}});
  op.error({uniform({2, 6}), 1, {4, -1}}, "sizes must multiply to 6");
  op.error({uniform({0, 6}), 1, {2, 2}}, "sizes must multiply to 6");
  op.error({uniform({2, 6}), 1, {-1, -1}}, "[-1, -1]");
  op.error({uniform({0}), 0, {0, -1}}, "[0, -1]");
  op.error({uniform({1}), 0, Ints{}}, "sizes must not be empty");
  op.error({uniform({}), 0, 1}, "at least one dimension");
}

Array reference_squeeze(const Call& call) {
  const Array x = call.array("input");
  std::vector<bool> chosen(x.dim() + 1, !call.has("dim"));
  for (const std::int64_t dim : call.ints("dim")) chosen[x.wrap(dim)] = true;
  Ints sizes;
  for (std::int64_t d = 0; d < x.dim(); ++d) {
    if (x.size(d) != 1 || !chosen[d]) sizes.push_back(x.size(d));
  }
  return x.reshaped(sizes);
}

OPERATOR_RECORD(squeeze) {
  op.reference(reference_squeeze);
  for (const Input& x : {uniform({}), uniform({1, 0, 1}), uniform({1, 3, 1, 2}), large()}) {
    op.sample({x});
    op.sample({x, 0});
    op.sample({x, -1});
  }
  op.sample({uniform({1, 3, 1, 1}), {0, 1, -1}});
  op.error({uniform({1, 3}), 2}, "dim must be in [-2, 1], got 2");
  op.error({uniform({1, 3}), {0, -2}}, "repeat");
}

Array reference_unsqueeze(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t dim = call.integer("dim");
  Ints sizes = x.sizes();
  sizes.insert(sizes.begin() + (dim < 0 ? dim + x.dim() + 1 : dim), 1);
  return x.reshaped(sizes);
}

OPERATOR_RECORD(unsqueeze) {
  op.reference(reference_unsqueeze);
  for (const int dim : {-3, -1, 0, 1, 2}) op.sample({uniform({3, 4}), dim});
  for (const Input& x : {uniform({}), uniform({0, 2}), large()}) op.sample({x, -1});
  op.error({uniform({3, 4}), 3}, "dim must be in [-3, 2], got 3");
  op.error({uniform({}), -2}, "dim must be in [-1, 0], got -2");
}

Array reference_expand(const Call& call) {
  const Array x = call.array("input");
  Ints sizes = call.ints("size");
  for (std::int64_t back = 1; back <= x.dim(); ++back) {
    std::int64_t& size = sizes[sizes.size() - back];
    if (size == -1) size = x.size(-back);
  }
  return x.broadcast_to(sizes);
}

OPERATOR_RECORD(expand) {
  op.reference(reference_expand);
  op.sample({uniform({3, 1}), {3, 4}});
  op.sample({uniform({3, 1, 2}), {2, -1, 4, -1}});
  op.sample({uniform({3, 1}), {3, 0}});
  op.sample({uniform({0, 1}), {-1, 4}});
  op.sample({uniform({}), {2, 3}});
  op.sample({uniform({}), Ints{}});
  op.sample({uniform({83, 1}), {5, 83, 81}}).dtypes(DType::kFloat32);
  op.error({uniform({3, 2}), {3, 4}}, "[3, 4]");
  op.error({uniform({3, 1}), 3}, "[3]");
  op.error({uniform({3}), {-1, 3}}, "[-1, 3]");
  op.error({uniform({1}), -2}, "[-2]");
}

OPERATOR_RECORD(expand_as) {
  op.reference([](const Call& call) {
    return call.array("input").broadcast_to(call.array("other").sizes());
  });
  op.sample({uniform({3, 1}), uniform({2, 3, 4}).constant()});
  op.sample({uniform({}), mask({0, 2})});
  op.sample({uniform({83, 1}), large().constant()}).dtypes(DType::kFloat32);
  op.error({uniform({3, 2}), uniform({3, 4})}, "[3, 4]");
}

// Other orders of the dimensions.

Array permuted(const Array& x, const Ints& dims) {
  Ints sizes;
  for (const std::int64_t dim : dims) sizes.push_back(x.size(dim));
  Ints source(dims.size());
  return generate(sizes, x.dtype(), [&](IntList at) {
    for (std::size_t d = 0; d < at.size(); ++d) source[x.wrap(dims[d])] = at[d];
    return x.at(source);
  });
}

Array transposed(const Array& x, std::int64_t a, std::int64_t b) {
  if (x.dim() == 0) return x;
  Ints dims;
  for (std::int64_t d = 0; d < x.dim(); ++d) dims.push_back(d);
  std::swap(dims[x.wrap(a)], dims[x.wrap(b)]);
  return permuted(x, dims);
}

OPERATOR_RECORD(permute) {
  op.reference([](const Call& call) { return permuted(call.array("input"), call.ints("dims")); });
  for (const Input& x : {uniform({2, 3, 4}), uniform({2, 0, 4}), large()}) {
    op.sample({x, {-1, 0, 1}});
  }
  op.sample({uniform({2, 3, 2, 3}), {1, 3, 0, 2}});
  op.sample({uniform({}), Ints{}});
  op.error({uniform({2, 3, 4}), {0, 1}}, "[0, 1]");
  op.error({uniform({2, 3}), {1, -1}}, "[1, -1]");
  op.error({uniform({2, 3}), {0, 2}}, "must be in [-2, 1], got 2");
}

Array reference_movedim(const Call& call) {
  Array x = call.array("input");
  if (x.dim() == 0) return x;
  const Ints source = call.ints("source");
  const Ints destination = call.ints("destination");
  Ints dims;
  for (std::int64_t d = 0; d < x.dim(); ++d) dims.push_back(d);
  for (const std::int64_t dim : source) std::erase(dims, x.wrap(dim));
  for (std::int64_t d = 0; d < x.dim(); ++d) {
    for (std::size_t i = 0; i < source.size(); ++i) {
      if (x.wrap(destination[i]) == d) dims.insert(dims.begin() + d, source[i]);
    }
  }
  return permuted(x, dims);
}

OPERATOR_RECORD(movedim) {
  op.reference(reference_movedim);
  for (const Input& x : {uniform({}), uniform({0, 2}), uniform({2, 3, 4}), large()}) {
    op.sample({x, 0, -1});
  }
  op.sample({uniform({2, 3, 4, 5}), {-1, 1}, {2, 0}});
  op.sample({uniform({2, 3}), Ints{}, Ints{}});
  op.error({uniform({2, 3}), {0, 1}, 0}, "same length");
  op.error({uniform({2, 3}), {0, -2}, {0, 1}}, "source must not repeat");
  op.error({uniform({2, 3}), 0, 2}, "destination must be in [-2, 1], got 2");
}

OPERATOR_RECORD(transpose) {
  op.reference([](const Call& call) {
    return transposed(call.array("input"), call.integer("dim0"), call.integer("dim1"));
  });
  for (const Input& x : {uniform({}), uniform({0, 2}), uniform({2, 3, 4}), large()}) {
    op.sample({x, 0, -1});
  }
  op.sample({uniform({2, 3, 4}), 1, 1});
  op.error({uniform({2, 3}), 0, 2}, "dim1 must be in [-2, 1], got 2");
}

OPERATOR_RECORD(t) {
  op.reference([](const Call& call) { return transposed(call.array("input"), 0, -1); });
  for (const Ints& sizes : {Ints{}, Ints{5}, Ints{0, 2}, Ints{3, 4}}) op.sample({uniform(sizes)});
  op.sample({uniform({407, 83})}).dtypes(DType::kFloat32);
  op.error({uniform({2, 3, 4})}, "2 dimensions");
}

// Parts.

// `count` positions along `dim`, from `start` on and `step` apart.
Array part(const Array& x, std::int64_t dim, std::int64_t start, std::int64_t count,
           std::int64_t step = 1) {
  Ints sizes = x.sizes();
  sizes[x.wrap(dim)] = count;
  return generate(sizes, x.dtype(), [&](IntList at) {
    Ints source = at.to_vector();
    source[x.wrap(dim)] = start + (at[x.wrap(dim)] * step);
    return x.at(source);
  });
}

Array selected(const Array& x, std::int64_t dim, std::int64_t index) {
  Ints sizes = x.sizes();
  sizes.erase(sizes.begin() + x.wrap(dim));
  return part(x, dim, index < 0 ? index + x.size(dim) : index, 1).reshaped(sizes);
}

std::vector<Array> pieces(const Array& x, std::int64_t dim, const Ints& lengths) {
  std::vector<Array> results;
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    results.push_back(part(x, dim, start, length));
    start += length;
  }
  return results;
}

// Lengths of `each` that add up to `total`, the last maybe shorter. There is at least one.
Ints lengths_of(std::int64_t total, std::int64_t each) {
  Ints lengths = {std::min(each, total)};
  for (total -= each; total > 0; total -= each) lengths.push_back(std::min(each, total));
  return lengths;
}

OPERATOR_RECORD(narrow) {
  op.reference([](const Call& call) {
    const Array x = call.array("input");
    const std::int64_t dim = call.integer("dim");
    const auto start = static_cast<std::int64_t>(call.array("start")[0]);
    return part(x, dim, start < 0 ? start + x.size(dim) : start, call.integer("length"));
  });
  op.sample({uniform({4, 5}), 0, 1, 2});
  op.sample({uniform({4, 5}), -1, -3, 3});
  op.sample({uniform({4, 5}), 1, 5, 0});
  op.sample({uniform({4, 5}), 1, literal(-3).as(DType::kInt32), 2});
  op.sample({uniform({0, 5}), 1, 1, 2});
  op.sample({large(), 1, 1, 81});
  op.error({uniform({4, 5}), 1, 3, 3}, "length");
  op.error({uniform({4, 5}), 1, 1, -1}, "length");
  op.error({uniform({4, 5}), 1, 1, INT64_MAX}, "length");
  op.error({uniform({4, 5}), 1, -6, 1}, "start");
  op.error({uniform({4, 5}), 1, literal(1), 1}, "start");
  op.error({uniform({}), 0, 0, 1}, "dimension");
}

OPERATOR_RECORD(select) {
  op.reference([](const Call& call) {
    return selected(call.array("input"), call.integer("dim"), call.integer("index"));
  });
  for (const int dim : {0, 1, -1}) op.sample({uniform({2, 3, 4}), dim, 1});
  op.sample({uniform({5}), 0, -5});
  op.sample({uniform({0, 3}), 1, 2});
  op.sample({large(), 1, -1});
  op.error({uniform({2, 3}), 1, 3}, "got 3");
  op.error({uniform({2, 3}), 1, -4}, "got -4");
  op.error({uniform({0, 3}), 0, 0}, "index");
  op.error({uniform({}), 0, 0}, "dimension");
}

Array reference_slice(const Call& call) {
  const Array x = call.array("input");
  const std::int64_t dim = call.integer("dim");
  const auto bound = [&](const char* name, std::int64_t if_none) {
    const std::int64_t given = call.has(name) ? call.integer(name) : if_none;
    return std::clamp<std::int64_t>(given < 0 ? given + x.size(dim) : given, 0, x.size(dim));
  };
  const std::int64_t start = bound("start", 0);
  const std::int64_t span = bound("end", x.size(dim)) - start;
  const std::int64_t step = call.integer("step");
  return part(x, dim, start, span > 0 ? 1 + ((span - 1) / step) : 0, step);
}

OPERATOR_RECORD(slice) {
  op.reference(reference_slice);
  op.sample({uniform({4, 7})});
  op.sample({uniform({4, 7}), 0, 1, 3});
  op.sample({uniform({4, 7}), 1, -6, -1, 2});
  op.sample({uniform({4, 7}), -1, std::nullopt, std::nullopt, 3});
  op.sample({uniform({4, 7}), 1, -100, 100});
  op.sample({uniform({4, 7}), 1, 5, 2});
  op.sample({uniform({4, 7}), 0, INT64_MIN, INT64_MAX, INT64_MAX});
  op.sample({uniform({0, 7}), 1, 2});
  op.sample({large(), 2, 1, 80, 2});
  op.error({uniform({4}), 0, 0, 4, 0}, "step");
  op.error({uniform({4}), 0, 4, 0, -1}, "step");
  op.error({uniform({}), 0}, "dimension");
}

OPERATOR_RECORD(split) {
  op.reference([](const Call& call) {
    const Array x = call.array("tensor");
    const std::int64_t dim = call.integer("dim");
    constexpr const char* kSizes = "split_size_or_sections";
    return pieces(
        x, dim,
        call.is_list(kSizes) ? call.ints(kSizes) : lengths_of(x.size(dim), call.integer(kSizes)));
  });
  for (const int size : {1, 2, 5, 9}) op.sample({uniform({5, 3}), size});
  op.sample({uniform({3, 7}), 3, -1});
  op.sample({uniform({3, 7}), {2, 0, 5}, 1});
  op.sample({uniform({0, 3}), 2});
  op.sample({uniform({0, 3}), 0});
  op.sample({large(), 30, 1});
  op.error({uniform({5}), 0}, "got 0");
  op.error({uniform({5}), -1}, "got -1");
  op.error({uniform({5}), {2, 2}}, "[2, 2]");
  op.error({uniform({5}), {6, -1}}, "[6, -1]");
  op.error({uniform({}), 1}, "dimension");
}

OPERATOR_RECORD(chunk) {
  op.reference([](const Call& call) {
    const Array x = call.array("input");
    const std::int64_t dim = call.integer("dim");
    const std::int64_t chunks = call.integer("chunks");
    const std::int64_t total = x.size(dim);
    return pieces(x, dim,
                  total == 0 ? Ints(chunks) : lengths_of(total, 1 + ((total - 1) / chunks)));
  });
  for (const int chunks : {1, 2, 4, 9}) op.sample({uniform({6, 2}), chunks});
  op.sample({uniform({2, 7}), 3, -1});
  op.sample({uniform({0, 2}), 3});
  op.sample({large(), 2, 2});
  op.error({uniform({5}), 0}, "chunks");
  op.error({uniform({}), 1}, "dimension");
}

OPERATOR_RECORD(unbind) {
  op.reference([](const Call& call) {
    const Array x = call.array("input");
    const std::int64_t dim = call.integer("dim");
    std::vector<Array> results;
    results.reserve(x.size(dim));
    for (std::int64_t i = 0; i < x.size(dim); ++i) results.push_back(selected(x, dim, i));
    return results;
  });
  for (const Input& x : {uniform({4}), uniform({0, 3}), uniform({2, 0}), large()}) op.sample({x});
  op.sample({uniform({2, 3, 4}), -2});
  op.error({uniform({}), 0}, "dimension");
}

// The rest.

Array reference_as_strided(const Call& call) {
  const Array x = call.array("input");
  const Ints strides = call.ints("stride");
  const std::int64_t offset = call.has("storage_offset") ? call.integer("storage_offset") : 0;
  return generate(call.ints("size"), x.dtype(), [&](IntList at) {
    std::int64_t place = offset;
    for (std::size_t d = 0; d < at.size(); ++d) place += at[d] * strides[d];
    return x[place];
  });
}

OPERATOR_RECORD(as_strided) {
  op.reference(reference_as_strided);
  op.sample({uniform({3, 4}), {4, 3}, {1, 4}}).contiguous_only();
  op.sample({uniform({3, 4}), {2, 2}, {5, 2}, 3}).contiguous_only();
  op.sample({uniform({12}), {5, 4}, {2, 1}}).contiguous_only();  // windows that overlap
  op.sample({uniform({4}), {3, 4}, {0, 1}}).contiguous_only();
  op.sample({uniform({4}), Ints{}, Ints{}, 2}).contiguous_only();
  op.sample({uniform({}), {2, 2}, {0, 0}});
  op.sample({uniform({0}), {0, 3}, {3, 1}});
  op.sample({large(), {3000, 20}, {10, 1}}).contiguous_only();
  op.error({uniform({4}), {2, 2}, {3, 1}}, "within the 4 elements");
  op.error({uniform({4}), {2}, {1}, 3}, "within the 4 elements");
  op.error({uniform({4}), {2}, {1}, -1}, "storage_offset");
  op.error({uniform({4}), {2}, {1}, INT64_MAX}, "within the 4 elements");
  op.error({uniform({4}), {2}, {-1}, 2}, "stride");
  op.error({uniform({4}), {2, 2}, {1}}, "stride");
}

OPERATOR_RECORD(detach) { op.reference(unchanged).unary_samples(); }

}  // namespace
}  // namespace tessera::harness
