#pragma once

// Runs each kernel of a graph by itself on a device, with the reference's values as its operands. The graphs
// are built at run time, so they cost no compile time.

#include <cstring>
#include <deque>

#include <sinter/backend/gpu/emit.hpp>
#include <sinter/io/random.hpp>
#include <sinter/runtime/compare.hpp>
#include <sinter/runtime/reference.hpp>

namespace sn = sinter;

namespace gpu_test {

/// A user's op, with an attribute, mixed operands, and functions that no built-in op calls.
struct Ripple {
  static constexpr const char* name = "ripple */ #error";
  float depth = 1;

  auto operator()(auto x, auto y) const {
    auto wave = sn::math::fma(2, sn::math::sin(x * depth), sn::math::copysign(0.5, y));
    wave *= sn::math::select(x < 0 || !(y >= 0.25F), -1, 2);
    return sn::math::max(-1.5F, wave) + sn::math::trunc(3 * y) - sn::math::fast_max(x, 0);
  }
};

namespace ops = sn::ops;
using AllOps =
    sn::TypeList<Ripple, ops::Add, ops::Sub, ops::Mul, ops::Neg, ops::Div, ops::Fmod, ops::Mod, ops::Pow,
                 ops::Min, ops::Max, ops::Abs, ops::Sign, ops::Relu, ops::Floor, ops::Ceil, ops::Round,
                 ops::IsNan, ops::Sqrt, ops::Exp, ops::Expm1, ops::Log, ops::Log1p, ops::Tanh, ops::Sigmoid,
                 ops::Erf, ops::Sin, ops::Cos, ops::Equal, ops::NotEqual, ops::Less, ops::LessEqual, ops::And,
                 ops::Or, ops::Not, ops::Where, ops::Cast<float>, ops::Cast<bool>, ops::Cast<std::int32_t>,
                 ops::Cast<std::int64_t>, ops::MatMul>;

/// An H100's, but with thresholds so low that small examples reach tiles and cuBLASLt.
inline constexpr sn::gpu::Limits eager_limits{.small_product = 0, .large_product = 500000};

/// The two dynamic extents that a graph may use.
inline constexpr sn::Extent n = sn::symbol_named("n");
inline constexpr sn::Extent m = sn::symbol_named("m");

class Draft {
 public:
  Draft() {
    graph_.algebra.enter({sn::Formula::Kind::symbol, n, 0, 0, "n"});
    graph_.algebra.enter({sn::Formula::Kind::symbol, m, 0, 0, "m"});
  }

  sn::Value in(const sn::Shape& shape, sn::Element element = sn::Element::f32) {
    ++inputs_;
    return leaf(&sn::op_info<ops::Input>, {element, shape});
  }

  /// An input with given elements, which repeat to fill it.
  template <class T>
  sn::Value in(const sn::Shape& shape, const std::vector<T>& elements) {
    sn::Tensor& tensor = given[inputs_] = sn::Tensor({sn::element_of<T>, shape});
    auto& all = tensor.values<sn::Tensor::Wide<T>>();
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = elements[i % elements.size()];
    return in(shape, sn::element_of<T>);
  }

  sn::Value weight(const sn::Shape& shape) {
    return leaf(&sn::op_info<ops::Weight>, {sn::Element::f32, shape});
  }
  void out(sn::Value value) {
    graph_.append(&sn::op_info<ops::Output>, {}, value.type(), {{value.id}, 1}, fresh_name());
  }

  /// Groups and addresses the graph as it was written.
  void plan() {
    sn::GraphState state;
    sn::Graph finished(nodes_.data(), capacity, state, graph_.algebra);
    sn::compact(drafted_.data(), state_, finished);
    if (state.fault.raised()) throw sn::Error(std::string(state.fault.subject) + ": " + state.fault.reason);
    nodes = {nodes_.data(), static_cast<std::size_t>(state.size)};
    sn::group_nodes(nodes, members_.data(), true);
    sn::natural_places(nodes, members_.data(), places_.data(), graph_.algebra);
    sn::request_places(nodes, members_.data(), places_.data(), graph_.algebra);
    tasks.resize(static_cast<std::size_t>(
        sn::settle_places(nodes, members_.data(), places_.data(), tasks.data(), graph_.algebra)));
    view = {nodes.data(), members_.data(), places_.data(), formulas_.view()};
  }

  static constexpr int capacity = 512;
  std::map<std::size_t, sn::Tensor> given;
  sn::Nodes nodes;
  std::vector<sn::Task> tasks = std::vector<sn::Task>(capacity);
  sn::PlanView view{};

 private:
  const char* fresh_name() { return names_.emplace_back("name " + std::to_string(names_.size())).c_str(); }
  sn::Value leaf(const sn::OpInfo* op, const sn::TensorType& type) {
    return {&graph_, graph_.append(op, {}, type, {}, fresh_name())};
  }

  std::vector<sn::Node> drafted_ = std::vector<sn::Node>(capacity);
  std::vector<sn::Node> nodes_ = drafted_;
  std::vector<sn::Membership> members_ = std::vector<sn::Membership>(capacity);
  std::vector<sn::Place> places_ = std::vector<sn::Place>(capacity);
  sn::GraphState state_;
  sn::FormulaTable<sn::max_formulas> formulas_{};
  sn::Graph graph_{drafted_.data(), capacity, state_, formulas_.edit()};
  std::deque<std::string> names_;
  std::size_t inputs_ = 0;
};

struct Sizes {
  sn::Extent n = 0;
  sn::Extent m = 0;
};

struct Example {
  const char* name;
  const char* functions;  ///< That an H100 gets, before any copies to the outputs.
  void (*draw)(Draft&);
  std::vector<Sizes> sizes{{}};
};

const std::vector<Example>& examples();
/// Products large enough for cuBLASLt: one with an epilogue, and one without.
const std::vector<Example>& library_examples();

inline const Example& example(std::string_view name) {
  for (const Example& each : examples())
    if (each.name == name) return each;
  throw sn::Error("there is no such example");
}

template <class Device>
class Trial {
 public:
  /// Prepares the kernels outside scans. The graph must outlive the trial.
  Trial(Device& device, sn::Nodes nodes, const sn::PlanView& plan, std::span<const sn::Task> tasks)
      : device_(device), nodes_(nodes), formulas_(plan.formulas) {
    for (const sn::Task task : tasks) {
      const sn::Node& node = plan.nodes[task.node];
      if (node.loop == 0 && node.kind != sn::OpKind::loop)
        prepared.push_back(device.prepare(kernels_.emplace_back(plan, task), AllOps{}));
    }
  }

  Trial(Device& device, const Draft& draft) : Trial(device, draft.nodes, draft.view, draft.tasks) {
    given = draft.given;
  }

  std::vector<typename Device::Prepared> prepared;
  std::map<std::size_t, sn::Tensor> given;
  sn::Extent skew = 0;  ///< Elements by which every address is moved.
  /// Changes what an operand holds, after the reference has run.
  std::function<void(const sn::KernelOperand&, sn::Tensor&)> tamper = [](const sn::KernelOperand&,
                                                                         sn::Tensor&) {};

  std::string functions() const {
    std::string names;
    for (const auto& each : prepared)
      for (const sn::gpu::Step& step : each.program().steps) names += (names.empty() ? "" : " ") + step.name;
    return names;
  }

  /// "ok", or the first thing that is wrong.
  std::string run(Sizes sizes = {}) const {
    sn::detail::Tape tape(formulas_, {});
    for (const auto& symbol : tape.symbols)
      tape.values[symbol.slot] = symbol.formula->result == n ? sizes.n : sizes.m;
    std::vector<sn::Tensor> inputs;
    for (std::size_t id = 0; nodes_[id].template is<ops::Input>(); ++id) {
      const sn::TensorType type{nodes_[id].type.element, sized(tape, nodes_[id].type.shape, {})};
      inputs.push_back(given.contains(id) ? given.at(id) : sn::random_tensor(type, id));
    }
    std::vector<sn::NodeId> wanted;
    for (const sn::FusedKernel& kernel : kernels_)
      for (const sn::KernelOperand& operand : kernel.operands()) wanted.push_back(operand.value);
    const sn::Weights weights = sn::random_weights(nodes_, 1);
    const auto values = sn::ReferenceSession(nodes_, formulas_, weights).evaluate(inputs, wanted);
    for (std::size_t i = 0; i < kernels_.size(); ++i)
      if (const std::string fault = run(kernels_[i], prepared[i], tape, values); !fault.empty())
        return "kernel " + std::to_string(i) + " (" + name_of(kernels_[i].kind()) + "): " + fault;
    return "ok";
  }

 private:
  using Bytes = std::vector<unsigned char>;
  static constexpr unsigned char poison = 0xFF;  // As floats, NaN.

  struct Held {
    sn::TensorType type;
    sn::Layout layout;  // In `bytes`, which has a margin at each end.
    Bytes bytes;
    sn::DeviceMemory memory;
  };

  static sn::Extent sized(sn::detail::Tape& tape, sn::Extent x, sn::Formulas more) {
    const auto slot = tape.slot_of(x, more);
    tape.evaluate();
    return tape.values[slot];
  }

  static sn::Shape sized(sn::detail::Tape& tape, sn::Shape shape, sn::Formulas more) {
    for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = sized(tape, shape[axis], more);
    return shape;
  }

  /// Calls `visit(bytes of an element, its row-major position)`.
  static void each_element(Held& held, const std::function<void(unsigned char*, std::size_t)>& visit) {
    std::size_t position = 0;
    sn::for_each_index(held.type.shape, [&](const sn::Shape& index) {
      visit(held.bytes.data() + (held.layout.at(index) * size_of(held.type.element)), position++);
    });
  }

  static bool is_poison(const Bytes& bytes) { return std::ranges::count(bytes, poison) == std::ssize(bytes); }

  std::string run(const sn::FusedKernel& kernel, const typename Device::Prepared& code,
                  sn::detail::Tape& tape, const std::map<sn::NodeId, sn::Tensor>& values) const {
    constexpr sn::Extent margin = 64;
    const auto value_of = [&](sn::Extent x) { return sized(tape, x, kernel.formulas()); };
    auto queue = device_.queue();
    std::deque<Held> all;
    std::vector<sn::DeviceAddress> addresses;
    const auto send = [&](Held& held) {
      held.memory = device_.allocate(std::ssize(held.bytes));
      queue.upload({held.memory.get()}, held.bytes.data(), std::ssize(held.bytes));
      return sn::DeviceAddress{held.memory.get(), held.layout.offset * size_of(held.type.element)};
    };
    for (const sn::KernelOperand& operand : kernel.operands()) {
      Held& held = all.emplace_back();
      held.type = {operand.type.element, sized(tape, operand.type.shape, {})};
      sn::Extent reach = 0;
      for (int axis = 0; axis < held.type.shape.rank; ++axis) {
        held.layout.strides[axis] = value_of(operand.layout.strides[axis]);
        reach += sn::larger(held.type.shape[axis] - 1, 0) * std::abs(held.layout.strides[axis]);
      }
      held.layout.offset =
          sn::round_up(margin + reach, 4) + (value_of(kernel.bindings()[addresses.size()].offset) % 4) + skew;
      const auto size = static_cast<std::size_t>(size_of(held.type.element));
      held.bytes.assign(static_cast<std::size_t>(held.layout.offset + reach + margin) * size, poison);
      if (!operand.written) {
        sn::Tensor value = values.at(operand.value);
        tamper(operand, value);
        Bytes dense(static_cast<std::size_t>(value.size()) * size);
        value.store(dense.data());
        each_element(held,
                     [&](unsigned char* to, std::size_t i) { std::memcpy(to, &dense[i * size], size); });
      }
      addresses.push_back(send(held));
    }
    std::vector<sn::Extent> parameters;
    for (const sn::Extent x : kernel.parameters()) parameters.push_back(value_of(x));
    const auto scratch_bytes = static_cast<std::size_t>(value_of(kernel.scratch_bytes()));
    Held& scratch = all.emplace_back(Held{{}, {}, Bytes(scratch_bytes + margin, poison), {}});
    Held& fault = all.emplace_back(Held{{}, {}, Bytes(4, poison), {}});
    queue.launch(code, {addresses, parameters, send(scratch), send(fault), 7});
    for (Held& held : all) queue.download(held.bytes.data(), {held.memory.get()}, std::ssize(held.bytes));
    queue.wait();

    if (!is_poison(fault.bytes))
      return kernel.can_fault() ? "fault " + std::to_string(fault.bytes[0]) : "an unannounced fault";
    if (!is_poison({scratch.bytes.end() - margin, scratch.bytes.end()}))
      return "it writes beyond its scratch";
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      if (!kernel.operands()[i].written) continue;
      const auto size = static_cast<std::size_t>(size_of(all[i].type.element));
      Bytes dense(static_cast<std::size_t>(all[i].type.shape.size()) * size);
      each_element(all[i], [&](unsigned char* from, std::size_t at) {
        std::memcpy(&dense[at * size], from, size);
        std::memset(from, poison, size);
      });
      if (!is_poison(all[i].bytes)) return "it writes outside a result";
      const sn::NodeId id = kernel.operands()[i].value;
      if (const auto report = sn::compare({all[i].type, dense.data()}, values.at(id)); !report)
        return std::string(kernel.node(id).op->name) + " " + to_string(all[i].type) + " " + report.message;
    }
    return "";
  }

  Device& device_;
  sn::Nodes nodes_;
  sn::Formulas formulas_;
  std::deque<sn::FusedKernel> kernels_;
};

/// An example, drawn and planned.
struct Drawn : Draft {
  explicit Drawn(const Example& example) {
    example.draw(*this);
    plan();
  }
};

}  // namespace gpu_test
