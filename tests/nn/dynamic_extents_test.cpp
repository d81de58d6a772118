// Each composition is expanded once for dynamic extents, and compared at many sizes with its expansion for
// those sizes. The graphs are built at run time, so options can be swept.

#include <doctest/doctest.h>

#include <sinter/io/random.hpp>
#include <sinter/nn/nn.hpp>
#include <sinter/runtime/compare.hpp>
#include <sinter/runtime/reference.hpp>

namespace sn = sinter;
namespace ops = sinter::ops;

namespace {

using sn::Extent;
using sn::Shape;
using Shapes = std::vector<Shape>;

constexpr Extent n = sn::symbol_named("n");
constexpr Extent h = sn::symbol_named("h");
constexpr Extent w = sn::symbol_named("w");

/// One op applied to inputs of the given shapes.
class Expansion {
 public:
  template <class Op>
  Expansion(const Op& op, const Shapes& shapes) : nodes_(sn::max_expansion) {
    sn::Graph graph(nodes_.data(), sn::max_expansion, state_, formulas_.edit());
    for (const char* name : {"n", "h", "w"})
      graph.algebra.enter({sn::Formula::Kind::symbol, sn::symbol_named(name), 0, 0, name});
    sn::NodeIds ids;
    for (const Shape& shape : shapes)
      ids.push(graph.append(&sn::op_info<ops::Input>, {}, {sn::Element::f32, shape}, {}, "x"));
    const sn::Value y{&graph, graph.add(&sn::op_info<Op>, sn::attributes_of(op), ids)};
    graph.append(&sn::op_info<ops::Output>, {}, y.type(), {{y.id}, 1}, "y");
    nodes_.resize(static_cast<std::size_t>(state_.size));
  }

  std::string refusal() const { return state_.fault.reason; }

  sn::Tensor run(const std::vector<sn::Tensor>& inputs) const {
    const sn::Weights none;
    return sn::ReferenceSession(nodes_, formulas_.view(), none).run(inputs)[0];
  }

 private:
  std::vector<sn::Node> nodes_;
  sn::GraphState state_;
  sn::FormulaTable<sn::max_formulas> formulas_;
};

Shapes at_size(Shapes shapes, Extent length) {
  for (Shape& shape : shapes) {
    for (Extent& extent : shape.dims) {
      if (extent == n) extent = 1 + (length % 2);
      if (extent == h) extent = length;
      if (extent == w) extent = 1 + (length * 4 % 7);
    }
  }
  return shapes;
}

/// Skips the sizes for which the static expansion is refused.
void check_sizes(const Expansion& dynamic, const Shapes& shapes,
                 const std::function<Expansion(const Shapes&)>& expand) {
  REQUIRE(dynamic.refusal() == "");  // NOLINT(*-container-size-empty): this prints the reason.
  int compared = 0;
  for (Extent length = 1; length <= 10; ++length) {
    const Shapes sized = at_size(shapes, length);
    const Expansion fixed = expand(sized);
    if (!fixed.refusal().empty()) continue;
    std::vector<sn::Tensor> inputs;
    for (const Shape& shape : sized)
      inputs.push_back(sn::random_tensor({sn::Element::f32, shape}, inputs.size()));
    CAPTURE(to_string(sized[0]));
    CHECK(sn::compare(dynamic.run(inputs), fixed.run(inputs)).message == "ok");
    ++compared;
  }
  CHECK(compared >= 2);
}

template <class Op>
void check_sizes(const Op& op, const Shapes& shapes) {
  check_sizes(Expansion(op, shapes), shapes, [&](const Shapes& sized) { return Expansion(op, sized); });
}

template <class Op>
std::string refusal(const Op& op, const Shapes& shapes) {
  return Expansion(op, shapes).refusal();
}

/// Calls `visit(taps, stride, dilation, pad)`.
template <class Visit>
void for_each_window(Visit visit) {
  sn::for_each_index({4, 3, 2}, [&](const Shape& index) {
    for (const int pad : {0, 1, sn::same, sn::same_lower}) {
      CAPTURE(to_string(index));
      CAPTURE(pad);
      visit(static_cast<int>(index[0]) + 1, static_cast<int>(index[1]) + 1, static_cast<int>(index[2]) + 1,
            pad);
    }
  });
}

}  // namespace

TEST_CASE("dynamic extents: convolution and its transpose") {
  for_each_window([](int taps, int stride, int dilation, int pad) {
    check_sizes(ops::Convolution{{.stride = stride, .pad = pad, .dilation = dilation}},
                {{n, 2, h}, {3, 2, taps}});
    for (const int extra : {0, 1}) {
      const sn::TransposedWindow window{
          .stride = stride, .pad = pad, .dilation = dilation, .output_pad = extra};
      check_sizes(ops::TransposedConvolution{window}, {{n, 2, h}, {2, 3, taps}, {3}});
    }
  });
  for (const int pad : {1, sn::same}) {
    check_sizes(ops::Convolution{{.stride = 2, .pad = pad}}, {{n, 2, h, w}, {2, 2, 3, 3}});
    check_sizes(ops::Convolution{{.stride = {2, 1, 2}, .pad = pad}}, {{n, 2, h, w, h}, {2, 2, 3, 2, 3}, {2}});
    check_sizes(ops::TransposedConvolution{{.stride = 2, .pad = pad, .groups = 2}},
                {{n, 2, h, w}, {2, 2, 3, 4}});
    check_sizes(ops::TransposedConvolution{{.stride = 2, .pad = pad}}, {{n, 1, h, w, 2}, {1, 2, 3, 2, 3}});
  }
}

// A network that halves an image five times over stays within the formulas that a value may depend on.
constexpr auto halved =
    sn::repeat<5>(sn::input<"x", float, 1, 2, sn::dim<"h">, sn::dim<"w">>, [](auto x, auto i) {
      return sn::conv2d<sn::Name("down") / i, 2, 3, sn::Window{.stride = 2, .pad = sn::same}>(x);
    });
static_assert(sn::is_dynamic(sn::extent<3>(halved)));

TEST_CASE("dynamic extents: pools") {
  for_each_window([](int taps, int stride, int dilation, int pad) {
    for (const int ceil_mode : {0, 1}) {
      CAPTURE(ceil_mode);
      sn::Pooling options{
          .size = taps, .stride = stride, .pad = pad, .dilation = dilation, .ceil_mode = ceil_mode};
      const std::string reason = refusal(ops::MaxPooling{options}, {{n, 2, h}});
      if (!reason.empty()) {
        CHECK(reason.ends_with("must be static"));
        CHECK((pad > 1 ? stride > 1 : pad == taps && ceil_mode == 1));
        continue;
      }
      check_sizes(ops::MaxPooling{options}, {{n, 2, h}});
      check_sizes(ops::MaxPoolIndices{options}, {{n, 2, h}});
      for (const int counted : {0, 1}) {
        options.count_include_pad = counted;
        check_sizes(ops::AveragePooling{options}, {{n, 2, h}});
      }
    }
  });
  constexpr auto box = sn::Pooling{.size = 3, .stride = 2, .pad = 1, .ceil_mode = 1};
  check_sizes(ops::AveragePooling{box}, {{n, 2, h, w, h}});
  check_sizes(ops::MaxPoolIndices{box, sn::StorageOrder::column_major}, {{n, 2, h, w}});
  check_sizes(ops::GlobalAveragePool{}, {{n, 2, h, w}});
}

TEST_CASE("dynamic extents: resize") {
  sn::for_each_index({6, 3, 4}, [](const Shape& index) {
    CAPTURE(to_string(index));
    sn::Resize options{.mode = static_cast<sn::Interpolation>(index[1]),
                       .coordinates = static_cast<sn::Coordinates>(index[0]),
                       .rounding = static_cast<sn::Rounding>(index[2]),
                       .exclude_outside = index[2] == 1};
    check_sizes(ops::Resizing{options}, {{n, 1, h}, {w}});
    check_sizes(ops::Resizing{options}, {{n, 1, h}, {h}});
    check_sizes(ops::Resizing{options}, {{n, 1, h}, {4}});
    options.antialias = index[2] == 2;
    for (const float scale : {0.375F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F}) {
      CAPTURE(scale);
      options.scale = scale;
      check_sizes(ops::Resizing{options}, {{n, 1, h, w}});
    }
  });
}

TEST_CASE("dynamic extents: rearranging, selection, norms and attention") {
  check_sizes(ops::Tile{{2, 1, 3}}, {{n, h, w}});
  check_sizes(ops::DepthToSpace{2}, {{n, 8, h, w}});
  check_sizes(ops::DepthToSpace{2, sn::BlockOrder::crd}, {{n, 16, h, w, 2}});
  check_sizes(ops::TopKIndices{3, 1}, {{n, h, w}});
  check_sizes(ops::RunningSum{1, {.exclusive = 1, .reverse = 1}}, {{n, h, w}});
  check_sizes(ops::ReduceL2{{1}}, {{n, h, w}});
  check_sizes(ops::GroupNorm{2, 1e-5}, {{n, 4, h, w}, {4}, {4}});
  check_sizes(ops::InstanceNorm{1e-5}, {{n, 4, h, w}, {4}});
  check_sizes(ops::LayerNorm{1e-5}, {{n, h}, {h}, {h}});
  check_sizes(ops::Rope{sn::RopeStyle::interleaved}, {{n, h, 6}, {h, 2}, {h, 2}});
  check_sizes(ops::GroupedAttention{}, {{n, 4, h, 3}, {n, 2, w, 3}, {n, 2, w, 5}, {n, 1, h, w}});
}

TEST_CASE("dynamic extents: a chunk needs a length that the count divides") {
  const Expansion last(ops::Chunk{0, 3, 2}, {{h}});
  const std::array<float, 7> values{0, 1, 2, 3, 4, 5, 6};
  CHECK(last.run({{{sn::Element::f32, {6}}, values.data()}}).reals == std::vector<double>{4, 5});
  CHECK_THROWS_WITH(last.run({{{sn::Element::f32, {7}}, values.data()}}),
                    doctest::Contains("h = 7 must be a multiple of 3"));
}

TEST_CASE("dynamic extents: a refusal says what must be static") {
  const std::string channels = "the channels must be static";
  CHECK(refusal(ops::Convolution{}, {{1, h, 5}, {3, 2, 1}}) == channels);
  CHECK(refusal(ops::TransposedConvolution{}, {{1, h, 5}, {3, 2, 1}}) == channels);
  CHECK(refusal(ops::MaxPooling{}, {{1, h, 5}}) == channels);
  CHECK(refusal(ops::DepthToSpace{2}, {{1, h, 5, 5}}) == channels);
  CHECK(refusal(ops::BatchNorm{}, {{1, h}, {2}, {2}, {2}, {2}}) == channels);
  CHECK(refusal(ops::InstanceNorm{}, {{1, h, 5}, {2}}) == channels);
  CHECK(refusal(ops::GroupNorm{}, {{1, h, 5}}) == "the channels and the groups must be static");
  CHECK(refusal(ops::Convolution{}, {{1, 2, 5}, {3, 2, h}}) == "the filter must be static");
  CHECK(refusal(ops::TransposedConvolution{}, {{1, 2, 5}, {2, 2, h}}) == "the filter must be static");
  CHECK(refusal(ops::TopKIndices{h}, {{h}}) == "k must be static");
  CHECK(refusal(ops::Rope{}, {{h}, {2}, {2}}) == "the last axis must be static");
  CHECK(refusal(ops::GroupedAttention{}, {{1, h, 2, 3}, {1, h, 2, 3}, {1, h, 2, 3}}) ==
        "the numbers of heads must be static");
  CHECK(refusal(ops::InputProjection{}, {{3, 1, h}, {1, 2, 2}, {1, 2, 2}}) ==
        "the numbers of inputs and of hidden units must be static");
  CHECK(refusal(ops::Resizing{{.scale = 0.3F}}, {{1, 1, h}}).starts_with("the axis must be static"));
  CHECK(refusal(ops::Resizing{{.size = 2, .coordinates = sn::Coordinates::tf_crop_and_resize}},
                {{1, 1, h}}) == "a cropped axis must be static");
  CHECK(refusal(ops::Resizing{{.size = 2, .mode = sn::Interpolation::linear, .antialias = true}},
                {{1, 1, h}}) == "an axis that is antialiased to a size must be static");
}
