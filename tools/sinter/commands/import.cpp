#include <iostream>

#include <sinter/core/hash.hpp>
#include <sinter/io/to_safetensors.hpp>

#include "commands/commands.hpp"
#include "host/text.hpp"
#include "import/spelling.hpp"
#include "run/data_set.hpp"

namespace sinter::tool {

namespace fs = std::filesystem;

namespace {

std::vector<std::byte> weights_file(const Generated& model) {
  Weights weights;
  for (const auto& [name, array] : model.weights)
    weights.add(name,
                {array.type.shape, stored_as(array.type.element), std::as_bytes(std::span(*array.bytes))});
  return to_safetensors(weights);
}

/// A buffer's size tells only one dynamic extent.
std::string example_input(const Generated& model, const GeneratedPort& port) {
  std::string buffer = identifier(port.name, "buffer");
  if (std::ranges::count_if(port.type.shape, is_dynamic) < 2) return buffer;
  std::vector<std::string> extents;
  for (const Extent extent : port.type.shape)
    extents.push_back(model.symbols.contains(extent) ? identifier(model.symbols.at(extent), "n")
                                                     : spell(extent));
  return "sinter::shaped(" + buffer + ", {" + join(extents) + "})";
}

/// The same for any file of one architecture, so that retraining leaves the header as it is.
std::vector<std::string> opening_comment(const Generated& model, const ImportOptions& options,
                                         const std::string& name) {
  std::vector<std::string> arguments;
  arguments.reserve(model.inputs.size() + model.outputs.size());
  for (const GeneratedPort& port : model.inputs) arguments.push_back(example_input(model, port));
  for (const GeneratedPort& port : model.outputs) arguments.push_back(identifier(port.name, "buffer"));
  if (arguments.size() > 8) arguments = {"inputs...", "outputs..."};
  const std::string space = "models::" + name;
  const std::string weights =
      options.embed ? space + "::weights()" : "sinter::safetensors(\"" + name + ".safetensors\")";
  std::vector<std::string> limits;
  limits.reserve(model.symbols.size());
  for (const auto& [extent, symbol] : model.symbols) limits.push_back("{" + string_literal(symbol) + ", N}");
  std::ranges::sort(limits);
  std::vector<std::string> lines{
      "Imported from ONNX by sinter. To run it:",
      "",
      "  const auto program = sinter::load<" + space + "::Model>(" + weights + ");",
      "  auto session = program.session(" +
          (limits.empty() ? ");" : "{" + join(limits) + "});  // The maxima."),
      "  session.run(" + join(arguments) + ");",
      ""};
  for (const GeneratedPort& port : model.inputs)
    lines.push_back("in   " + string_literal(port.name) + "  " + port.description);
  for (const GeneratedPort& port : model.outputs)
    lines.push_back("out  " + string_literal(port.name) + "  " + port.description);
  for (const GeneratedState& state : model.states)
    lines.push_back("kept " + string_literal(state.name) + "  " + state.description);
  for (const std::string& pin : options.pins.values) lines.push_back("with --const " + string_literal(pin));
  return lines;
}

constexpr std::string_view checksum_label =
    "// sinter import replaces this file only while it has the checksum ";

std::string with_checksum(const std::string& header) {
  return header + std::string(checksum_label) + std::to_string(hash_text(header.c_str())) + ".\n";
}

/// Whether a header is as an import wrote it, apart from what editors and Git do to line ends and the start.
bool is_unedited(std::string header) {
  std::erase(header, '\r');
  if (header.starts_with("\xEF\xBB\xBF")) header.erase(0, 3);
  return with_checksum(header.substr(0, header.rfind(checksum_label))) == header;
}

/// A source file that holds the bytes. Compilers read a string literal many times faster than a list of
/// numbers.
std::string embedding_source(const std::string& name, std::string_view bytes) {
  constexpr std::size_t bytes_in_line = 1024;
  std::string source =
      "// The weights of " + name + ".hpp, in safetensors format.\n\n#include <cstddef>\n#include <span>\n\n";
  source += "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n\nnamespace models::" + name + " {\n\n";
  source += "#ifdef __ELF__  // A shared library keeps its own weights, though another has this name too.\n";
  source += "[[gnu::visibility(\"protected\")]]\n#endif\n";
  source += "std::span<const std::byte> weight_bytes() {\n  alignas(64) static constexpr char bytes[] =";
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), bytes_in_line)))
    source += "\n" + string_literal(bytes.substr(0, bytes_in_line));
  return source +
         ";\n  return std::as_bytes(std::span(bytes, sizeof bytes - 1));\n}\n\n}  // namespace models::" +
         name + "\n";
}

void add_external_files(const onnx::Graph& graph, const Path& folder, std::set<Path>& files) {
  const auto add = [&](const onnx::StoredTensor& tensor) {
    if (tensor.is_external && tensor.external.contains("location"))
      files.insert(folder / tensor.external.at("location"));
  };
  for (const onnx::StoredTensor& tensor : graph.initializers) add(tensor);
  for (const onnx::Node& node : graph.nodes) {
    for (const onnx::Attribute& attribute : node.attributes) {
      if (attribute.tensor) add(*attribute.tensor);
      if (attribute.graph) add_external_files(*attribute.graph, folder, files);
    }
  }
}

/// A rule in Make's syntax.
std::string dependency_rule(const Path& target, const std::set<Path>& sources) {
  const auto escaped = [](const Path& path) {
    std::string text;
    for (const char c : fs::absolute(path).string()) {
      if (c == ' ' || c == '#' || c == '$') text += c == '$' ? '$' : '\\';
      text += c;
    }
    return text;
  };
  std::string rule = escaped(target) + ":";
  for (const Path& source : sources)
    if (printable(source.string()) == source.string()) rule += " " + escaped(source);
  return rule + "\n";
}

}  // namespace

int import_model(const ImportOptions& options) {
  const onnx::Model source = onnx::read_model(model_file(options.model));
  const std::string name =
      options.name.empty() ? identifier(model_name(options.model), "model") : options.name;
  require(is_identifier(name), quote(name) + " cannot name a C++ namespace; try " +
                                   identifier(name, "model") + " as --name, or as NAME in CMake");
  const Translation translation = translate(source, parse_pins(options.pins, source.graph));
  Generated model = generate(translation, options.dispatch);
  if (options.embed) {
    model.includes += "#include <sinter/io/safetensors.hpp>\n";
    model.definitions += "\n/// Defined in " + name +
                         "_weights.cpp.\nstd::span<const std::byte> weight_bytes();\n\n" +
                         "SINTER_INLINE sn::Weights weights() { return sn::safetensors(weight_bytes()); }\n";
  } else {
    model.definitions += "\nsn::Weights weights() = delete;  // It needs --embed, or EMBED in CMake.\n";
  }

  const std::string header =
      with_checksum(header_text(model, name, opening_comment(model, options, name)) + "\n");
  const std::vector<std::byte> weights = weights_file(model);
  const std::string_view weight_bytes(reinterpret_cast<const char*>(weights.data()), weights.size());
  const std::string embedded = options.embed ? embedding_source(name, weight_bytes) : "";
  const Path folder = options.folder;
  std::set<Path> sources{model_file(options.model)};
  add_external_files(source.graph, source.folder, sources);
  const std::string rule = dependency_rule(folder / (name + ".safetensors"), sources);

  std::vector<FileContent> files{{name + ".safetensors", weight_bytes}};
  if (options.embed) files.push_back({name + "_weights.cpp", embedded});
  if (options.depfile) files.push_back({name + ".d", rule});
  // An unchanged header keeps its date, so that new weights cause no recompile.
  const Path header_path = folder / (name + ".hpp");
  const std::string old_header = fs::is_regular_file(header_path) ? read_file(header_path) : "";
  if (old_header != header) files.push_back({header_path.filename(), header});
  for (const FileContent& file : files) {
    std::error_code absent;
    for (const Path& input : sources)
      require(!fs::equivalent(folder / file.name, input, absent),
              "writing " + quote((folder / file.name).string()) +
                  " would overwrite the model; choose another folder or --name");
  }
  require(options.force || old_header.empty() || is_unedited(old_header),
          quote(header_path.string()) +
              " has been edited, or is not from an import; choose another folder or --name, or replace it "
              "with --force");
  write_files(folder, files);

  std::cout << printable(header_path.string()) << ": models::" << name << "::Model, "
            << counted(model.inputs.size(), "input") << ", " << counted(model.outputs.size(), "output")
            << '\n'
            << printable((folder / files[0].name).string()) << ": " << counted(model.weights.size(), "tensor")
            << ", " << counted(weights.size(), "byte") << '\n';
  for (const std::string& warning : translation.terms->warnings)
    std::cerr << "sinter: warning: " << warning << '\n';
  if (!translation.scalars.empty())
    std::cout
        << counted(translation.scalars.size(), "stored scalar")
        << " became constant, as `assumed` in the header lists; --weight NAME keeps one that is learned\n";
  return 0;
}

}  // namespace sinter::tool
