#pragma once

// The tensors that a session keeps between runs. No update copies one.
// - A state that is replaced has two buffers. A run writes the next value into the spare one, and they swap.
// - A state that is appended to is a window in a longer buffer. A run writes just past its end, and the
//   window moves. Only a delay line whose window has reached the end of its buffer is moved back.
// Either way a run that fails leaves the state as it was.

#include <sinter/runtime/machine.hpp>
#include <sinter/runtime/saved_state.hpp>

namespace sinter::detail {

template <class Shapes>
class States {
 public:
  SINTER_COLD States(Machine& machine, Shapes& shapes, StateMirror* mirror)
      : formulas_(machine.blueprint().formulas), mirror_(mirror) {
    const Blueprint& model = machine.blueprint();
    const auto count = std::count_if(model.nodes.begin(), model.nodes.end(),
                                     [](const Node& node) { return node.is<ops::Next>(); });
    all_.reserve(static_cast<std::size_t>(count));  // Fields that follow a shape must not move.
    for (const Node& node : model.nodes)
      if (node.is<ops::Next>()) prepare(machine, shapes, node, all_.emplace_back());
    reset();
  }

  void reset() noexcept {
    if (mirror_ != nullptr) mirror_->before_overwriting();
    for (Kept& state : all_) {
      *state.base = state.memory.at(0);
      *state.spare = state.memory.at(state.capacity);
      std::memset(*state.base, 0, static_cast<std::size_t>(state.initial_bytes));
      state.held = state.node->type.shape;
    }
  }

  /// Tells `shapes` the states' extents. One that no run has fixed yet follows the inputs, or else is 0.
  Status offer(Shapes& shapes) const noexcept {
    for (const Kept& state : all_) {
      for (int axis = 0; axis < state.held.rank; ++axis) {
        const Extent index = state.symbols[axis];
        if (index < 0) continue;
        const Extent value =
            is_dynamic(state.held[axis]) ? larger(shapes.offered(index), 0) : state.held[axis];
        if (const Status status = shapes.offer(index, value, *state.node); !status) return status;
      }
    }
    return {};
  }

  /// Before a run, once its shapes are known.
  void make_room() noexcept {
    for (Kept& state : all_) {
      if (!state.appends || *state.base + state.joined_bytes <= state.memory.at(state.capacity)) continue;
      if (mirror_ != nullptr) mirror_->before_moving(state.memory.at(0), *state.base, state.bytes);
      std::memmove(state.memory.at(0), *state.base, static_cast<std::size_t>(state.bytes));
      *state.base = state.memory.at(0);
    }
  }

  /// After a run that succeeded.
  void commit() noexcept {
    for (Kept& state : all_) {
      state.held = state.next_shape;
      if (state.appends) {
        *state.base += (state.from_end ? state.joined_bytes : 0) + state.dropped_bytes;
      } else {
        std::swap(*state.base, *state.spare);
      }
    }
  }

  /// Row-major copies, by name. A state whose extents no run has fixed yet has `unfixed_shape`.
  SINTER_COLD Weights save() const {
    if (mirror_ != nullptr) mirror_->before_reading();
    Weights saved;
    for (const Kept& state : all_) {
      const Shape shape = state.held.is_static() ? state.held : unfixed_shape;
      with_type(state.node->type.element, [&]<class T>(T) {
        const auto count = static_cast<std::size_t>(shape.size());
        const auto copy = std::make_shared<T[]>(count);
        if (count > 0)
          copy_strided(shape, reinterpret_cast<const T*>(*state.base), dense_layout(shape, state.order),
                       copy.get(), row_major(shape));
        saved.add(state.node->name,
                  {shape, stored_as(element_of<T>), std::as_bytes(std::span(copy.get(), count)), copy});
      });
    }
    return saved;
  }

  /// Throws, listing every problem under the heading, before it changes anything.
  SINTER_COLD void restore(const Weights& saved,
                           const char* heading = "the saved state does not fit the session") {
    problems_in(saved).throw_if_any(heading);
    std::vector<Arena> converted(all_.size());
    std::vector<const void*> sources;
    for (const Kept& state : all_) {
      Node held = *state.node;
      held.type.shape = saved.find(held.name)->shape;
      sources.push_back(elements_of(saved, held, converted[sources.size()]));
    }
    reset();
    for (std::size_t i = 0; i < all_.size(); ++i) {
      Kept& state = all_[i];
      const Weights::Array& array = *saved.find(state.node->name);
      if (is_unfixed(state.node->type.shape, array.shape)) continue;
      state.held = array.shape;
      with_type(state.node->type.element, [&]<class T>(T) {
        copy_strided(state.held, static_cast<const T*>(sources[i]), row_major(state.held),
                     reinterpret_cast<T*>(*state.base), dense_layout(state.held, state.order));
      });
    }
  }

 private:
  struct Kept {
    const Node* node = nullptr;
    Shape order;    // Of its axes in memory.
    Shape symbols;  // For each axis: the index of its symbol, or -1.
    Shape most;     // The largest shape that it can come to have.
    Shape held;     // Its shape; dynamic where no run has fixed it yet.
    Arena memory;
    Extent capacity = 0;
    Extent initial_bytes = 0;
    std::byte** base = nullptr;
    std::byte** spare = nullptr;
    bool appends = false;
    bool from_end = false;

    // These follow the present run's shapes.
    Shape next_shape;
    Extent bytes = 0;
    Extent joined_bytes = 0;
    Extent dropped_bytes = 0;
  };

  static bool fits(const Kept& state, const Weights::Array& array) {
    if (!reads_as(array.stored, state.node->type.element)) return false;
    if (is_unfixed(state.node->type.shape, array.shape)) return true;
    bool ok = array.shape.rank == state.most.rank;
    for (int axis = 0; ok && axis < state.most.rank; ++axis)
      ok = state.symbols[axis] < 0 ? array.shape[axis] == state.most[axis]
                                   : array.shape[axis] <= state.most[axis];
    return ok;
  }

  SINTER_COLD Problems problems_in(const Weights& saved) const {
    Problems problems;
    std::map<Extent, std::pair<Extent, const char*>> first_seen;  // By symbol: its value, and in which state.
    for (const Kept& state : all_) {
      const TensorType& type = state.node->type;
      const Weights::Array* array = saved.find(state.node->name);
      if (array == nullptr || !fits(state, *array)) {
        problems.add(quote(state.node->name) +
                     (array == nullptr
                          ? " is missing"
                          : " is " + std::string(name_of(array->stored)) + to_string(array->shape)) +
                     ", but the session holds " + to_string(type, formulas_) +
                     (type.shape.is_static() ? "" : " up to " + to_string(state.most)));
        continue;
      }
      for (int axis = 0; axis < type.shape.rank; ++axis) {
        if (state.symbols[axis] < 0) continue;
        const Extent own = is_unfixed(type.shape, array->shape) ? 0 : array->shape[axis];
        const auto [value, holder] =
            first_seen.try_emplace(state.symbols[axis], own, state.node->name).first->second;
        if (own != value)
          problems.add(quote(spelled(type.shape[axis], formulas_)) + " is " + std::to_string(value) + " in " +
                       quote(holder) + ", but " + std::to_string(own) + " in " + quote(state.node->name));
      }
    }
    for (const auto& [name, array] : saved)
      if (std::none_of(all_.begin(), all_.end(), [&, wanted = std::string_view(name)](const Kept& state) {
            return wanted == state.node->name;
          }))
        problems.add(quote(name) + " is no state of this model");
    return problems;
  }

  SINTER_COLD void prepare(Machine& machine, Shapes& shapes, const Node& next, Kept& state) {
    const Nodes nodes = machine.blueprint().nodes;
    state.node = &machine.blueprint().node(next.operands[0]);

    const Shape& shape = state.most = state.node->type.shape;
    const Shape declared = shape;
    const Extent size = size_of(next.type.element);
    const auto follow = [&](Extent& field, Extent elements) { shapes.follow(field, {&elements, 1}, size); };
    state.symbols = Shape::filled(shape.rank, -1);
    state.next_shape = next.type.shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      shapes.follow(state.next_shape.dims[axis], {&next.type.shape.dims[axis], 1});
      if constexpr (std::same_as<Shapes, DynamicShapes>) {
        if (!is_dynamic(declared[axis])) continue;
        state.symbols[axis] = shapes.index_of(declared[axis]);
        state.most[axis] = larger(shapes.most(declared[axis]), shapes.most(next.type.shape[axis]));
      }
    }
    state.initial_bytes = shapes.most(declared.size()) * size;
    state.capacity = round_up(state.most.size() * size, cache_line);

    const Appending update = appending_of(nodes.data(), next);
    state.appends = update.joined != no_node;
    state.order = state.appends ? update.order(shape.rank) : all_axes(shape.rank);
    if (state.appends) {
      const Shape& joined = machine.blueprint().node(update.joined).type.shape;
      follow(state.bytes, declared.size());
      follow(state.joined_bytes, joined.size());
      follow(state.dropped_bytes, times(update.first, joined.with(update.axis, 1).size()));
      state.from_end = update.first < 0;
      // With twice the room, moving a window back costs no more, on average, than writing what is appended.
      state.capacity =
          larger(state.capacity, shapes.most(joined.size()) * size * (update.first == 0 ? 1 : 2));
    }
    const Extent total = state.capacity * (state.appends ? 1 : 2);
    state.memory = Arena(total);
    const std::span memory(state.memory.at(0), static_cast<std::size_t>(total));
    std::memset(memory.data(), 0, memory.size());
    const auto base_of = [&](NodeId id, bool is_written) {
      return mirror_ == nullptr ? &machine.base(id) : mirror_->adopt(id, memory, is_written);
    };
    state.base = base_of(next.operands[0], state.appends);
    state.spare = base_of(static_cast<NodeId>(&next - nodes.data()), !state.appends);
  }

  Formulas formulas_;
  StateMirror* mirror_;
  std::vector<Kept> all_;
};

/// For a model that has no state.
struct NoStates {
  NoStates(Machine& /*machine*/, auto& /*shapes*/, StateMirror* /*mirror*/) {}
  static void reset() {}
  static Status offer(auto& /*shapes*/) { return {}; }
  static void make_room() {}
  static void commit() {}
  static Weights save() { return {}; }
  static void restore(const Weights& saved, const char* /*heading*/ = "") {
    if (!saved.empty()) throw Error("sinter: the model has no state");
  }
};

}  // namespace sinter::detail
