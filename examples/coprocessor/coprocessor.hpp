#pragma once

// A complete device policy. The "device" has memory of its own and a thread of its own, and all that it can
// do is multiply matrices, with Eigen. A real accelerator's driver calls would go in the same places.

#include <functional>
#include <future>

#include <Eigen/Core>

#include <sinter/device.hpp>

namespace sn = sinter;

struct Coprocessor {
  static constexpr const char* name = "coprocessor";
  static constexpr sn::Link link{.launch_us = 40, .transfer_us = 1, .us_per_byte = 1e-4};

  /// An operand as a stack of matrices. Extents may be dynamic, so it holds the numbers of their parameters.
  struct Stack {
    std::size_t operand = 0;
    sn::Shape strides;
  };

  struct Product {
    Stack a, b, result;
    sn::Shape shape;  // The result's batch axes, rows and columns.
    int depth = 0;
    float alpha = 1;
  };

  using Prepared = std::vector<Product>;  // Products of one left operand share a kernel.

  static sn::DeviceMemory allocate(sn::Extent bytes) {
    return std::make_shared<float[]>(static_cast<std::size_t>(sn::ceil_div(bytes, sizeof(float))));
  }

  static Prepared prepare(sn::FusedKernel& kernel) {
    Prepared products;
    for (const sn::NodeId id : kernel.members()) {
      const sn::Node& node = kernel.node(id);
      const auto op = node.as<sn::ops::MatMul>();
      const int rank = node.type.shape.rank;
      const auto stack = [&](sn::NodeId value, int side) {
        Stack found{static_cast<std::size_t>(kernel.operand_of(value)), {}};
        const sn::KernelOperand& operand = kernel.operands()[found.operand];
        const sn::Layout layout =
            side < 0 ? operand.layout : op.matrix_layout(side, operand.layout, operand.type.shape.rank, rank);
        for (int axis = 0; axis < rank; ++axis) found.strides.push(kernel.parameter(layout.strides[axis]));
        return found;
      };
      Product product{stack(node.operands[0], 0),
                      stack(node.operands[1], 1),
                      stack(id, -1),
                      {},
                      kernel.parameter(kernel.node(node.operands[0]).type.shape[op.inner_axis(0)]),
                      op.alpha};
      for (const sn::Extent extent : node.type.shape) product.shape.push(kernel.parameter(extent));
      products.push_back(product);
    }
    return products;
  }

  /// Collects jobs, and hands them to the device's thread in batches.
  class Queue {
   public:
    void upload(sn::DeviceAddress to, const void* from, sn::Extent bytes) { move(at(to), from, bytes); }
    void download(void* to, sn::DeviceAddress from, sn::Extent bytes) { move(to, at(from), bytes); }
    void copy(sn::DeviceAddress to, sn::DeviceAddress from, sn::Extent bytes) {
      move(at(to), at(from), bytes);
    }

    void launch(const Prepared& products, const sn::DeviceCall& call) {
      const auto value = [&](sn::Extent parameter) {
        return call.parameters[static_cast<std::size_t>(parameter)];
      };
      for (const Product& product : products) {
        sn::Shape shape;
        for (const sn::Extent parameter : product.shape) shape.push(value(parameter));
        sn::for_each_index(shape.range(0, shape.rank - 2), [&](const sn::Shape& batch) {
          const auto matrix = [&](const Stack& stack, sn::Extent rows, sn::Extent columns) {
            auto* first = static_cast<float*>(at(call.operands[stack.operand]));
            for (int axis = 0; axis < batch.rank; ++axis) first += batch[axis] * value(stack.strides[axis]);
            return Matrix(first, rows, columns, {value(stack.strides[-1]), value(stack.strides[-2])});
          };
          jobs_.emplace_back([alpha = product.alpha, a = matrix(product.a, shape[-2], value(product.depth)),
                              b = matrix(product.b, value(product.depth), shape[-1]),
                              result = matrix(product.result, shape[-2], shape[-1])]() mutable {
            result = alpha * (a * b);
          });
        });
      }
    }

    void submit() {
      running_ = std::async(std::launch::async,
                            [earlier = std::move(running_), jobs = std::exchange(jobs_, {})]() mutable {
                              if (earlier.valid()) earlier.get();
                              for (const auto& job : jobs) job();
                            });
    }

    void wait() {
      submit();
      running_.get();
    }

   private:
    using Matrix = Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

    static void* at(sn::DeviceAddress address) {
      return static_cast<std::byte*>(address.buffer) + address.bytes;
    }

    void move(void* to, const void* from, sn::Extent bytes) {
      jobs_.emplace_back([=] { std::memcpy(to, from, static_cast<std::size_t>(bytes)); });
    }

    std::vector<std::function<void()>> jobs_;
    std::future<void> running_;
  };

  static Queue queue() { return {}; }
};

/// It takes kernels that are nothing but products, so Sinter leaves biases and activations unfused, on the
/// CPU.
template <class Kernel>
struct sinter::partition<Coprocessor, Kernel> {
  static constexpr bool supported =
      Kernel::kind == KernelKind::contract && Kernel::template consists_of<ops::MatMul>();
  static constexpr double microseconds(Work work) {
    return Rates{.gflops = 500, .gigabytes_per_second = 200}.microseconds(work);
  }
};
