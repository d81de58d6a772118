#pragma once

// Describes a contract kernel for a library of matrix products, if strides can.

#include <sinter/backend/gpu/map.hpp>
#include <sinter/backend/gpu/product.hpp>

namespace sinter::gpu {

/// What a policy's library takes.
struct ProductLibrary {
  Extent workspace_bytes = 0;  ///< At the start of scratch; a multiple of 256.
  std::function<bool()> available;
};

/// Products that have an epilogue go to scratch, and a map reads them from there.
SINTER_COLD inline void describe_plain(Builder& b, const Product& product, const ProductLibrary& library) {
  if (product.is_conv() || product.has_prologue() || product.batch_nest.runs.size() > 1) return;
  const auto most = [](Extent x) { return is_dynamic(x) ? Extent{1} << 20 : x; };
  const Extent least_work = b.limits.large_product * b.limits.units;
  if (!PlainProducts::is_large(least_work, most(product.batches()), most(product.rows()),
                               most(product.columns), most(product.depth)))
    return;

  const Shape& shape = b.leader().type.shape;
  const int rank = shape.rank;
  const bool direct = product.epilogue.size() == 1;
  const Layout result = direct ? b.layout_of(b.kernel.leader(), rank) : row_major(shape);
  // The epilogue's own operands have no say in whether the rows are evenly spaced.
  const int batch_axis = product.batch_nest.inner().axis;
  Shape row_axes;
  for (int axis = 0; axis < rank - 1; ++axis)
    if (axis == rank - 2 || product.matrix(1, 0).strides[axis] == 0) row_axes.push(axis);
  const Nest rows(shape, row_axes, {product.matrix(0, 0), result});
  if (rows.runs.size() != 1 || rows.size() != product.rows()) return;
  Shape batch_axes;
  for (int axis = 0; axis < rank - 2; ++axis)
    if (product.matrix(1, 0).strides[axis] != 0) batch_axes.push(axis);
  if (Nest(shape, batch_axes, {result}).runs.size() > 1 || !library.available()) return;

  const auto matrix = [&](Argument buffer, Extent first, const Layout& layout, int row_axis) {
    return PlainMatrix{buffer, b.quantity(first), b.quantity(batch_axis < 0 ? 0 : layout.strides[batch_axis]),
                       b.quantity(layout.strides[row_axis]), b.quantity(layout.strides[rank - 1])};
  };
  const auto operand = [&](NodeId id) { return Argument{Argument::Kind::operand, b.kernel.operand_of(id)}; };
  PlainProducts plain{least_work,
                      b.quantity(product.batches()),
                      b.quantity(product.rows()),
                      b.quantity(product.columns),
                      b.quantity(product.depth),
                      matrix(operand(b.leader().operands[0]), 0, product.matrix(0, 0), rows.inner().axis),
                      {},
                      {}};
  Algebra algebra = b.kernel.algebra();
  const Extent each = direct ? 0 : times(algebra.divide_up(shape.size(), 64), 64);
  const auto first = [&](int which) { return algebra.plus(library.workspace_bytes / 4, times(each, which)); };
  for (int which = 0; which < product.count(); ++which) {
    const Node& node = product.sibling(which);
    plain.products.push_back(
        {matrix(operand(node.operands[1]), 0, product.matrix(1, which), rank - 2),
         direct ? matrix(operand(b.kernel.leader()), 0, result, rows.inner().axis)
                : matrix({Argument::Kind::scratch}, first(which), result, rows.inner().axis),
         node.as<ops::MatMul>().alpha});
  }
  b.kernel.request_scratch(algebra.plus(b.kernel.scratch_bytes(), times(first(product.count()), 4)));
  if (!direct) {
    plain.epilogue = b.program.steps.size();
    std::vector<Layout> layouts = b.layouts_around(product.epilogue, rank);
    layouts.push_back(result);
    const Nest nest(shape, all_axes(rank), layouts);
    emit_elements(
        b, "epilogue", nest, width_for(nest.inner().extent), [&](const Position& at, int axis, int width) {
          Lanes lanes(b, rank, at, axis, width);
          for (int which = 0; which < product.count(); ++which)
            lanes.known.emplace_back(
                product.siblings[static_cast<std::size_t>(which)],
                lanes.read_scratch(b.scratch(Element::f32, b.wide_number(times(first(which), 4))), result));
          lanes.store(product.epilogue);
          lanes.finish();
        });
  }
  b.program.plain = std::move(plain);
}

}  // namespace sinter::gpu
