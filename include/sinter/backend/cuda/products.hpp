#pragma once

// Large products through cuBLASLt, in float32 throughout.

#include <array>

#include <sinter/backend/cuda/device.hpp>
#include <sinter/backend/gpu/plain.hpp>

namespace sinter::cuda {

/// cuBLASLt for one context. It is large, so it is opened only when a kernel could use it.
class Multiplier {
 public:
  static constexpr Extent workspace_bytes = Extent{4} << 20;

  Multiplier(Site site, std::string path) : site_(site), path_(std::move(path)) {}

  const gpu::ProductLibrary library{workspace_bytes, [this] { return open(); }};

  /// Null unless the library is open.
  const Blas* blas() const { return opened_; }
  Object handle() const { return handle_.get(); }

 private:
  SINTER_COLD bool open() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(tried_, true)) return opened_ != nullptr;
    try {
      blas_.emplace(path_);
    } catch (const Error&) {
      return false;  // Our own kernels serve.
    }
    const Entered entered(site_);
    Object made = nullptr;
    if (blas_->create(&made) != 0) return false;
    handle_ = site_.own(made, blas_->destroy);
    opened_ = &*blas_;
    return true;
  }

  Site site_;
  std::string path_;
  std::mutex mutex_;
  bool tried_ = false;
  std::optional<Blas> blas_;
  gpu::Handle handle_;
  std::atomic<const Blas*> opened_ = nullptr;
};

/// One call, in cuBLAS's column-major terms: a row-major result is the transpose of right' · left'. It is
/// whole words, so that a queue can record and compare it.
struct ProductCall {
  struct Matrix {
    Extent rows = 0, columns = 0;  ///< As it lies in memory.
    Extent pitch = 0, batch_stride = 0, operation = 0, alignment = 0;

    friend auto operator<=>(const Matrix&, const Matrix&) = default;
  };

  struct Form {
    std::array<Matrix, 3> matrices;  ///< A, B and the result.
    Extent batches = 1;

    friend auto operator<=>(const Form&, const Form&) = default;
  };

  Form form;
  Pointer addresses[3]{};
  Pointer workspace = 0;
  double alpha = 1;

  /// Empty if the library cannot take the strides.
  static std::optional<ProductCall> of(const gpu::PlainProducts& plain, const gpu::PlainProducts::Each& each,
                                       const DeviceCall& call) {
    const gpu::Parameters values = call.parameters;
    ProductCall product{{{}, plain.batches(values)}, {}, pointer_to(call.scratch), double{each.alpha}};
    const auto describe = [&](std::size_t side, const gpu::PlainMatrix& from, Extent rows, Extent columns) {
      const Extent down = from.row_stride(values);
      const Extent across = from.column_stride(values);
      const Pointer address = product.addresses[side] =
          pointer_to(from.buffer.address(call)) + (4 * static_cast<Pointer>(from.first(values)));
      Matrix& to = product.form.matrices[side];
      to = across == 1 ? Matrix{columns, rows, down, 0, constant::as_it_is}
                       : Matrix{rows, columns, across, 0, constant::transposed};
      to.batch_stride = from.batch_stride(values);
      const Pointer bits =
          address | (4 * static_cast<Pointer>(to.pitch)) | (4 * static_cast<Pointer>(to.batch_stride)) | 16U;
      to.alignment = Extent{1} << std::countr_zero(bits);
      constexpr Extent most = std::numeric_limits<std::int32_t>::max();
      return (across == 1 || (down == 1 && side != 2)) && to.pitch >= to.rows && to.batch_stride >= 0 &&
             to.pitch <= most && to.columns <= most;
    };
    const Extent rows = plain.rows(values);
    const Extent columns = plain.columns(values);
    const Extent depth = plain.depth(values);
    constexpr Extent most_batches = 65535;
    const bool fits = describe(0, each.right, depth, columns) && describe(1, plain.left, rows, depth) &&
                      describe(2, each.result, rows, columns) && product.form.batches <= most_batches;
    return fits ? std::optional(product) : std::nullopt;
  }
};

/// The algorithms that one queue has chosen. The context must be current.
class ProductPlans {
 public:
  explicit ProductPlans(std::shared_ptr<const Multiplier> multiplier) : multiplier_(std::move(multiplier)) {}

  const Multiplier& multiplier() const { return *multiplier_; }

  bool can_run(const ProductCall& call) { return plan(call.form).found; }

  void run(const ProductCall& call, Stream stream) {
    const Plan& chosen = plan(call.form);
    const auto alpha = static_cast<float>(call.alpha);
    const float beta = 0;
    void* const result = as_pointer(call.addresses[2]);
    check(multiplier_->blas()->multiply(
        multiplier_->handle(), chosen.operation.get(), &alpha, as_pointer(call.addresses[0]),
        chosen.layouts[0].get(), as_pointer(call.addresses[1]), chosen.layouts[1].get(), &beta, result,
        chosen.layouts[2].get(), result, chosen.layouts[2].get(), chosen.heuristic.algorithm,
        as_pointer(call.workspace), Multiplier::workspace_bytes, stream));
  }

 private:
  struct Plan {
    gpu::Handle operation;
    gpu::Handle layouts[3];
    Heuristic heuristic;
    bool found = false;
  };

  static void check(int status) {
    if (status != 0) throw Error(gpu::fill("sinter: cuBLASLt failed (error $0)", {status}));
  }

  const Plan& plan(const ProductCall::Form& form) {
    constexpr std::size_t most_plans = 1024;
    if (const auto known = plans_.find(form); known != plans_.end()) return known->second;
    if (plans_.size() == most_plans) plans_.clear();
    return plans_[form] = choose(form);
  }

  SINTER_COLD Plan choose(const ProductCall::Form& form) const {
    const Blas& blas = *multiplier_->blas();
    const auto make = [](auto create, int (*destroy)(Object), auto... arguments) {
      Object made = nullptr;
      check(create(&made, arguments...));
      return gpu::Handle(made, destroy);
    };
    const auto set = [](auto setter, const gpu::Handle& on, int attribute, auto value) {
      check(setter(on.get(), attribute, &value, sizeof value));
    };

    Plan plan;
    plan.operation =
        make(blas.create_operation, blas.destroy_operation, constant::compute32, constant::real32);
    set(blas.set_operation, plan.operation, constant::operation_on_a,
        static_cast<std::int32_t>(form.matrices[0].operation));
    set(blas.set_operation, plan.operation, constant::operation_on_b,
        static_cast<std::int32_t>(form.matrices[1].operation));
    for (std::size_t side = 0; side < 3; ++side) {
      const ProductCall::Matrix& matrix = form.matrices[side];
      plan.layouts[side] = make(blas.create_layout, blas.destroy_layout, constant::real32,
                                static_cast<std::uint64_t>(matrix.rows),
                                static_cast<std::uint64_t>(matrix.columns), matrix.pitch);
      set(blas.set_layout, plan.layouts[side], constant::batch_count,
          static_cast<std::int32_t>(form.batches));
      set(blas.set_layout, plan.layouts[side], constant::batch_stride, matrix.batch_stride);
    }
    const gpu::Handle preference = make(blas.create_preference, blas.destroy_preference);
    set(blas.set_preference, preference, constant::most_workspace,
        std::uint64_t{Multiplier::workspace_bytes});
    constexpr int alignments[] = {constant::alignment_of_a, constant::alignment_of_b,
                                  constant::alignment_of_c, constant::alignment_of_d};
    for (std::size_t i = 0; i < 4; ++i)
      set(blas.set_preference, preference, alignments[i],
          static_cast<std::uint32_t>(form.matrices[std::min<std::size_t>(i, 2)].alignment));
    int count = 0;
    plan.found = blas.choose(multiplier_->handle(), plan.operation.get(), plan.layouts[0].get(),
                             plan.layouts[1].get(), plan.layouts[2].get(), plan.layouts[2].get(),
                             preference.get(), 1, &plan.heuristic, &count) == 0 &&
                 count > 0 && plan.heuristic.status == 0;
    return plan;
  }

  std::shared_ptr<const Multiplier> multiplier_;
  std::map<ProductCall::Form, Plan> plans_;
};

}  // namespace sinter::cuda
