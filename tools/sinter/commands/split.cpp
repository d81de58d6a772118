#include <algorithm>
#include <deque>
#include <iostream>

#include <sinter/partition/placement.hpp>

#include "commands/commands.hpp"
#include "host/text.hpp"
#include "run/config_file.hpp"
#include "split/listing.hpp"
#include "split/manifest.hpp"
#include "split/piece_writer.hpp"
#include "split/problem.hpp"

namespace sinter::tool {

namespace fs = std::filesystem;

namespace {

Sizes parse_sizes(const std::vector<std::string>& flags, const ValueTypes& types) {
  std::set<std::string> symbols;
  for (const auto& [name, type] : types)
    for (const onnx::Dimension& dimension : type.shape.value_or(std::vector<onnx::Dimension>()))
      if (!dimension.symbol.empty()) symbols.insert(dimension.symbol);
  std::vector<std::string> names;
  std::ranges::transform(symbols, std::back_inserter(names), quote);
  const std::string choices = names.empty() ? "" : "; it has " + join(names);
  Sizes sizes;
  for (const std::string& flag : flags) {
    const auto [entry, is_new] = sizes.insert(parse_size(flag));
    require(is_new, "--size " + printable(flag) + ": the size is given twice");
    require(symbols.contains(entry->first),
            "--size " + printable(flag) + ": the model has no such dimension" + choices);
  }
  return sizes;
}

/// The pieces of an earlier split, with their data.
std::set<Path> pieces_in(const Path& folder) {
  std::set<Path> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const Path name = entry.path().filename();
    const Path model = name.extension() == ".data" ? name.stem() : name;
    if (model.extension() == ".onnx" && is_piece_name(model.stem().string())) names.insert(name);
  }
  return names;
}

/// `sources` are the files that the split was made from.
void replace_split(const Path& folder, const std::vector<FileContent>& files, const std::set<Path>& sources) {
  const Path manifest = folder / manifest_file;
  require(!fs::exists(manifest) || read_file(manifest).find(manifest_format) != std::string::npos,
          quote(manifest.string()) + " is not from a split, and would be replaced; write to another folder");
  std::set<Path> obsolete = pieces_in(folder);
  std::set<Path> doomed = obsolete;
  for (const FileContent& file : files) {
    obsolete.erase(file.name);
    doomed.insert(file.name);
  }
  for (const Path& source : sources) {
    const Path real = fs::weakly_canonical(fs::absolute(source));
    require(!doomed.contains(real.filename()) || !fs::exists(folder) ||
                !fs::equivalent(real.parent_path(), folder),
            quote(source.string()) + " would be lost; write to another folder");
  }
  write_files(folder, files, {obsolete.begin(), obsolete.end()});
}

const char* keys_behind(PlacementReason reason) {
  switch (reason) {
    case PlacementReason::ineligible: return R"("NPU_supported_ops")";
    case PlacementReason::pinned: return R"("pins")";
    case PlacementReason::link_too_costly: return R"("link")";
    case PlacementReason::weights_too_large:
    case PlacementReason::too_many_pieces: return R"("hardware_limits")";
    default: return R"("performance_data" and "everything")";
  }
}

void report_idle_device(const Cutting& cutting) {
  std::map<PlacementReason, std::size_t> counts;
  for (const Piece& piece : cutting.pieces)
    for (const PlacementReason reason : piece.reasons) ++counts[reason];
  std::cerr << "sinter: the CPU keeps every node\n";
  for (const auto& [reason, count] : counts)
    std::cerr << "  " << counted(count, "node") << ": " << describe(reason) << "; see " << keys_behind(reason)
              << "\n";
}

void report(const Flow& flow, const ValueTypes& types, const Cutting& cutting,
            const std::set<std::string>& unlisted) {
  for (const std::string& op : unlisted)
    std::cerr << "sinter: " << printable(op) << " is in neither list of supported ops; the CPU takes it\n";
  for (const Piece& piece : cutting.pieces) {
    double bytes = 0;
    for (const std::size_t weight : piece.weights) bytes += flow.weights[weight].bytes;
    std::cout << piece.name << ".onnx: " << counted(piece.steps.size(), "node") << ", "
              << counted(piece.inputs.size(), "input") << ", " << counted(piece.outputs.size(), "output")
              << ", " << counted(static_cast<std::size_t>(bytes), "byte") << " of weights\n";
    for (const std::string& name : piece.outputs)
      if (!types.at(name).shape && types.at(name).container.empty())
        std::cerr << "sinter: the rank of " << quote(name)
                  << " is not known, which onnx.checker will mind; declare it in the graph's value_info\n";
  }
  if (std::ranges::count(cutting.pieces, Side::device, &Piece::side) == 0) report_idle_device(cutting);
}

}  // namespace

int split(const SplitOptions& options) {
  const PartitionConfig config = read_config(options.config);
  const Path file = model_file(options.model);
  const std::string bytes = read_file(file);
  onnx::Model model = onnx::parse_model(bytes);
  model.folder = fs::absolute(file).parent_path();
  const Pins pins = parse_pins(options.pins, model.graph);

  const Flow flow(model);
  const ValueTypes types = infer_types(model, pins);
  const bool cpu_only = config.device_ops && config.device_ops->empty();
  const Cutting cutting =
      cut(flow, placement_problem(flow, types, config, parse_sizes(options.sizes, types)), cpu_only);

  const PieceWriter writer(bytes, flow, types, !pins.shapes.empty());
  std::deque<PieceFiles> written;
  std::vector<FileContent> files;
  std::vector<ListedPiece> listed;
  std::set<Path> sources{file, options.config};
  for (const Piece& piece : cutting.pieces) {
    const PieceFiles& contents = written.emplace_back(writer.write(piece));
    files.push_back({piece.name + ".onnx", contents.model});
    if (!contents.sources.empty()) files.push_back({piece.name + ".onnx.data", contents.data});
    for (const std::string& source : contents.sources) sources.insert(model.folder / source);
    listed.push_back({piece.name, piece.inputs, piece.outputs});
  }
  const std::set<std::string> unlisted = unlisted_ops(flow, config);
  const std::string listing = listing_text(listed);
  const std::string manifest = manifest_text(flow, types, cutting, unlisted);
  files.push_back({listing_file, listing});
  files.push_back({manifest_file, manifest});
  replace_split(options.folder, files, sources);
  report(flow, types, cutting, unlisted);
  return options.verify ? verify(options) : 0;
}

}  // namespace sinter::tool
