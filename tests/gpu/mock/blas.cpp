// The mock's cuBLASLt.

#include <cstring>
#include <map>
#include <utility>

#include "libraries.hpp"

using namespace mock;

namespace {

/// A descriptor of cuBLASLt.
struct Description {
  std::int64_t rows = 0, columns = 0, pitch = 0;
  std::map<int, std::int64_t> attributes{};
};

Description& described(Object handle) { return *static_cast<Description*>(handle); }
int describe(Object* handle, Description description) {
  return give(handle, new Description(std::move(description)));
}
int forget(Object handle) {
  delete &described(handle);
  return 0;
}

int set(Object handle, int attribute, const void* value, Size size, bool is_wide) {
  if (size != (is_wide ? 8 : 4)) return invalid_value;
  return give(&described(handle).attributes[attribute],
              is_wide ? *static_cast<const std::int64_t*>(value) : *static_cast<const int*>(value));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int cublasLtCreate(Object* handle) { return has_context() ? describe(handle, {}) : invalid_context; }
int cublasLtMatmulDescCreate(Object* handle, int compute, int) {
  return compute == constant::compute32 ? describe(handle, {}) : invalid_value;
}
int cublasLtMatmulPreferenceCreate(Object* handle) { return describe(handle, {}); }
int cublasLtMatrixLayoutCreate(Object* handle, int, std::uint64_t rows, std::uint64_t columns,
                               std::int64_t pitch) {
  return describe(handle, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), pitch});
}
int cublasLtDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulDescDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulPreferenceDestroy(Object handle) { return forget(handle); }
int cublasLtMatrixLayoutDestroy(Object handle) { return forget(handle); }
int cublasLtMatmulDescSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, false);
}
int cublasLtMatmulPreferenceSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, which == constant::most_workspace);
}
int cublasLtMatrixLayoutSetAttribute(Object handle, int which, const void* value, Size size) {
  return set(handle, which, value, size, which == constant::batch_stride);
}
int cublasLtMatmulAlgoGetHeuristic(Object, Object, Object, Object, Object, Object, Object, int, Heuristic*,
                                   int* count) {
  return give(count, !state.refuse_products);
}

/// Column-major: D = alpha · op(A) · op(B).
int cublasLtMatmul(Object, Object operation, const void* alpha, const void* a, Object a_layout, const void* b,
                   Object b_layout, const void* beta, const void*, Object, void* d, Object d_layout,
                   const void*, void* workspace, Size workspace_bytes, Stream stream) {
  struct View {
    std::int64_t rows, columns, down, across, batch;
  };
  const auto view = [&](Object layout, int which) {
    Description& of = described(layout);
    const std::int64_t batch = of.attributes[constant::batch_stride];
    return described(operation).attributes[which] == constant::transposed
               ? View{of.columns, of.rows, of.pitch, 1, batch}
               : View{of.rows, of.columns, 1, of.pitch, batch};
  };
  const View x = view(a_layout, constant::operation_on_a);
  const View y = view(b_layout, constant::operation_on_b);
  const View z = view(d_layout, -1);
  if (x.columns != y.rows || x.rows != z.rows || y.columns != z.columns ||
      *static_cast<const float*>(beta) != 0 || reinterpret_cast<Pointer>(workspace) % 256 != 0)
    return invalid_value;
  ++state.products;
  return enqueue(stream, [=, batches = described(d_layout).attributes[constant::batch_count],
                          scale = *static_cast<const float*>(alpha)] {
    std::memset(workspace, 0xFF, workspace_bytes);
    for (std::int64_t n = 0; n < batches; ++n)
      for (std::int64_t j = 0; j < z.columns; ++j)
        for (std::int64_t i = 0; i < z.rows; ++i) {
          float sum = 0;
          for (std::int64_t k = 0; k < x.columns; ++k)
            sum += static_cast<const float*>(a)[(n * x.batch) + (i * x.down) + (k * x.across)] *
                   static_cast<const float*>(b)[(n * y.batch) + (k * y.down) + (j * y.across)];
          static_cast<float*>(d)[(n * z.batch) + i + (j * z.across)] = scale * sum;
        }
    return 0;
  });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
