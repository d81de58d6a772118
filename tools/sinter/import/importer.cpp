// Walks an ONNX graph: resolves names, inlines functions and constant branches, and calls the translators.

#include "import/importer.hpp"

#include <algorithm>
#include <array>

#include "import/call.hpp"
#include "import/sizes.hpp"
#include "import/spelling.hpp"
#include "import/states.hpp"
#include "import/stored_tensors.hpp"
#include "import/structure.hpp"

namespace sinter::tool {

namespace {

constexpr int deepest_scope = 64;

/// The names of one graph or function body. An empty term is a value whose node had a problem.
struct Scope {
  const Scope* outer = nullptr;
  const onnx::Node* call = nullptr;  ///< Of the enclosing function, with its defaults filled in.
  Extent opset = 0;
  int depth = 0;
  std::map<std::string, Term> values{};
  std::map<std::string, const onnx::StoredTensor*> initializers{};
};

/// The node with references to its function's attributes replaced by their values.
onnx::Node with_attributes_of(const onnx::Node* call, const onnx::Node& node, Budget& budget) {
  onnx::Node resolved = node;
  resolved.attributes.clear();
  for (const onnx::Attribute& attribute : node.attributes) {
    const onnx::Attribute* value = &attribute;
    if (!attribute.reference.empty()) value = call != nullptr ? call->find(attribute.reference) : nullptr;
    if (value == nullptr) continue;
    if (value != &attribute) budget.parts.spend(parts_in(*value));
    resolved.attributes.emplace_back(*value).name = attribute.name;
  }
  return resolved;
}

using FunctionKey = std::array<std::string_view, 3>;

FunctionKey key_of(const onnx::Node& node) { return {node.op_type, node.domain, node.overload}; }

class Importer {
 public:
  Importer(const onnx::Model& model, const Pins& pins, const Budget& budget)
      : model_(&model), pins_(&pins), stored_(model, pins) {
    terms().budget = budget;
    for (const onnx::Function& function : model.functions)
      functions_.emplace(key_of(function.signature), &function);
  }

  Translation run() && {
    const onnx::Graph& graph = model_->graph;
    if (model_->opset > newest_opset)
      problems_.add("opset " + spell(model_->opset) + " is newer than " + spell(newest_opset) +
                        ", the newest that is supported; export with an older one",
                    "the model");
    if (graph.outputs.empty()) problems_.add("the graph has no outputs", "the model");
    Scope scope{nullptr, nullptr, model_->opset};
    add_inputs(scope);
    const Terms outputs = run_graph(graph, scope);
    for (std::size_t i = 0; i < outputs.size(); ++i) add_output(graph.outputs[i], outputs[i]);
    for (const std::string& name : pins_->weights)
      if (!stored_.has_loaded(name) && std::ranges::find(outputs, Term()) == outputs.end())
        problems_.add("the model uses no stored tensor of this name", "--weight " + printable(name));
    problems_.raise();
    pair_states(*pins_, result_);
    return std::move(result_);
  }

  void trace(const Tracer& tracer) && {
    tracer_ = &tracer;
    Scope scope{nullptr, nullptr, model_->opset};
    add_inputs(scope);
    run_graph(model_->graph, scope);
  }

 private:
  TermList& terms() const { return *result_.terms; }

  void add_inputs(Scope& scope) {
    const std::vector<std::optional<TensorType>> types =
        input_types(model_->graph, *pins_, terms(), problems_);
    for (std::size_t i = 0; i < types.size(); ++i) {
      const std::string& name = model_->graph.inputs[i].name;
      if (scope.values.contains(name)) problems_.add("the input is listed twice", "input " + quote(name));
      Term& term = scope.values[name];
      if (pins_->values.contains(name)) {
        term = terms().stored(pins_->values.at(name), Origin::architecture);
        term->name = name;
      } else if (const std::optional<TensorType>& type = types[i]) {
        term = terms().input(name, *type);
        result_.inputs.push_back({name, term});
        if (pins_->bounds.contains(name)) term = bounded_extents(term, pins_->bounds.at(name));
      }
    }
  }

  void add_output(const onnx::ValueInfo& output, Term term) {
    const std::string where = "output " + quote(output.name);
    const bool declared = output.data_type != onnx::DataType::undefined || !output.container.empty();
    if (declared && has_supported_type(output, where, problems_) && term &&
        onnx::element_for(output.data_type) != term.element())
      problems_.add("it is declared " + name_of(output.data_type) + " but is " + to_string(term.type()),
                    where);
    result_.outputs.push_back({output.name, term});
  }

  Terms run_graph(const onnx::Graph& graph, Scope& scope) {
    for (const onnx::StoredTensor& tensor : graph.initializers) scope.initializers[tensor.name] = &tensor;
    return run_nodes(graph.nodes, output_names(graph), scope);
  }

  Terms run_nodes(const std::vector<onnx::Node>& nodes, const std::vector<std::string>& outputs,
                  Scope& scope) {
    for (const onnx::Node& node : nodes) terms().budget.parts.spend(parts_in(node));
    const std::vector<const onnx::Node*> order = running_order(nodes, outputs, problems_);
    for (const onnx::Node* node : order) {
      for (const std::string& name : node->outputs) {
        if (!name.empty() && (scope.values.contains(name) || scope.initializers.contains(name)))
          problems_.add("the value " + quote(name) + " is defined twice", describe(*node));
        scope.values[name] = {};
      }
    }
    for (const onnx::Node* node : order) {
      run_node(with_attributes_of(scope.call, *node, terms().budget), scope);
      if (tracer_ != nullptr && scope.depth == 0) show_tracer(*node, scope);
    }
    Terms results;
    for (const std::string& name : outputs) results.push_back(look_up(name, scope, "output " + quote(name)));
    return results;
  }

  void show_tracer(const onnx::Node& node, Scope& scope) {
    Terms inputs;
    Terms outputs;
    for (const std::string& name : node.inputs) inputs.push_back(look_up(name, scope, ""));
    for (const std::string& name : node.outputs) outputs.push_back(scope.values.at(name));
    (*tracer_)(node, inputs, outputs, terms());
    for (std::size_t i = 0; i < outputs.size(); ++i) scope.values[node.outputs[i]] = outputs[i];
    problems_ = {};  // Nobody will read them, and a long list is slow to add to.
  }

  Term look_up(const std::string& name, const Scope& scope, const std::string& where) {
    for (const Scope* at = &scope; at != nullptr && !name.empty(); at = at->outer) {
      if (at->values.contains(name)) return at->values.at(name);
      if (at->initializers.contains(name)) return initializer(*at->initializers.at(name));
    }
    problems_.add("nothing defines the value " + quote(name), where);
    return {};
  }

  Term initializer(const onnx::StoredTensor& tensor) {
    const auto [entry, is_new] = initializer_terms_.try_emplace(&tensor);
    Term& term = entry->second;
    if (!is_new) return term;
    try {
      term = stored(tensor, tensor.name);
      if (term->origin == Origin::architecture && term.element() == Element::f32 && term.size() == 1)
        result_.scalars.push_back({tensor.name, term});
    } catch (const PastLimit&) {
      throw;
    } catch (const Error& error) {
      problems_.add(error.what(), "initialiser " + quote(tensor.name));
    }
    return term;
  }

  Term stored(const onnx::StoredTensor& tensor, const std::string& name) {
    return stored_.load(tensor, name, terms(), tracer_ != nullptr);
  }

  const onnx::Function* function_for(const onnx::Node& node) const {
    const auto found = functions_.find(key_of(node));
    return found == functions_.end() ? nullptr : found->second;
  }

  /// Reports what it can of nodes that cannot be translated, in their nested graphs and functions too.
  void survey(const onnx::Node& root) {
    for (std::deque<const onnx::Node*> pending{&root}; !pending.empty(); pending.pop_front()) {
      const onnx::Node& node = *pending.front();
      const auto add = [&](const std::vector<onnx::Node>& body) {
        for (const onnx::Node& nested : body) pending.push_back(&nested);
      };
      for (const onnx::Attribute& attribute : node.attributes)
        if (attribute.graph) add(attribute.graph->nodes);
      if (const onnx::Function* function = function_for(node)) {
        if (surveyed_.insert(function).second) add(function->nodes);
      } else {
        is_supported(node, problems_);
      }
    }
  }

  void run_node(const onnx::Node& node, Scope& scope) {
    const std::string where = describe(node);
    bool ready = function_for(node) != nullptr || is_supported(node, problems_);
    Terms inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? Term() : look_up(name, scope, where));
      ready = ready && (name.empty() || inputs.back());
    }
    try {
      if (ready) {
        define_outputs(node, translate_node(node, inputs, scope), scope);
        return;
      }
    } catch (const PastLimit& limit) {
      if (scope.depth > 0) throw;
      throw PastLimit(limit.what() + (", at " + where));
    } catch (const NeedsValue& need) {
      problems_.needs_values(need.inputs, where);
    } catch (const NeedsShape& need) {
      blame_extents(need.extents, "a dynamic extent decides a rank, an attribute or a branch; fix it with",
                    where);
    } catch (const Error& error) {
      Extents extents;
      for (const Term input : inputs)
        if (input) extents.insert(extents.end(), input.shape().begin(), input.shape().end());
      if (!blame_extents(
              extents, error.what() + std::string("; if a dynamic extent is the cause, fix it with"), where))
        problems_.add(error.what(), where);
    }
    survey(node);
  }

  /// Names the flags that would make these extents static. False if they are already.
  bool blame_extents(const Extents& extents, const std::string& what, const std::string& where) {
    std::set<Extent> symbols;
    for (const Extent extent : extents) symbols.merge(terms().symbols_in(extent));
    const bool any = !symbols.empty();
    for (const Extent symbol : symbols)
      if (const std::string& input = terms().find_symbol(symbol)->value_of; !input.empty())
        problems_.add(what + " --const " + printable(input) + "=VALUE in place of --bound", where);
    std::vector<onnx::ValueInfo> inputs;
    for (const auto& [name, term] : result_.inputs) {
      std::size_t pinned = 0;
      for (const Extent extent : term.shape()) pinned += symbols.erase(extent);
      if (pinned > 0)
        inputs.push_back(*std::ranges::find(model_->graph.inputs, name, &onnx::ValueInfo::name));
    }
    if (!inputs.empty()) problems_.needs_shapes(what, inputs, where);
    return any;
  }

  static void define_outputs(const onnx::Node& node, const Terms& results, Scope& scope) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (name.empty()) continue;
      require(i < results.size(), "output " + std::to_string(i) + " is not supported");
      const Term term = scope.values[name] = results[i];
      if (!term || !term->name.empty()) continue;
      term->name = name;
      if (term->extents.empty() || term->variable.empty()) term->variable = variable_for(node, name);
    }
  }

  Terms translate_node(const onnx::Node& node, const Terms& inputs, const Scope& scope) {
    require(scope.depth < deepest_scope,
            "functions and branches nest too deep; does a function call itself?");
    if (const onnx::Function* function = function_for(node))
      return inline_function(*function, node, inputs, scope);
    require(scope.opset > 0, "the model imports no opset for ONNX's own ops");
    if (node.op_type == "Constant") {
      const onnx::StoredTensor tensor = tensor_of_constant(node);
      return {stored(tensor, node.outputs[0])};
    }
    const Call call(node, scope.opset, inputs, terms(), model_->folder);
    if (node.op_type == "If") return take_branch(call, scope);
    return std::ranges::find(operators(), node.op_type, &Operator::name)->translate(call).terms;
  }

  Terms take_branch(const Call& call, const Scope& scope) {
    require(fixed(call[0].size()) == 1, "the condition is " + to_string(call[0].type()) + ", not one value");
    const auto& branch = call.attribute(call[0].value().at(0) != 0 ? "then_branch" : "else_branch").graph;
    require(branch != nullptr, "a branch is missing");
    Scope inner{&scope, scope.call, scope.opset, scope.depth + 1};
    return run_graph(*branch, inner);
  }

  Terms inline_function(const onnx::Function& function, onnx::Node call, const Terms& inputs,
                        const Scope& scope) {
    const onnx::Node& head = function.signature;
    require(inputs.size() <= head.inputs.size(),
            "the function takes " + counted(head.inputs.size(), "input"));
    terms().budget.parts.spend(parts_in(head));
    call.attributes.insert(call.attributes.end(), head.attributes.begin(), head.attributes.end());
    Scope inner{nullptr, &call, function.opset > 0 ? function.opset : scope.opset, scope.depth + 1};
    std::set<std::string> omitted;
    for (std::size_t i = 0; i < head.inputs.size(); ++i) {
      if (i < inputs.size() && inputs[i]) {
        inner.values[head.inputs[i]] = inputs[i];
      } else {
        omitted.insert(head.inputs[i]);
      }
    }
    std::vector<onnx::Node> body = function.nodes;
    for (onnx::Node& node : body)
      for (std::string& input : node.inputs)
        if (omitted.contains(input)) input.clear();
    return run_nodes(body, head.outputs, inner);
  }

  const onnx::Model* model_;
  const Pins* pins_;
  StoredTensors stored_;
  std::map<FunctionKey, const onnx::Function*> functions_;
  const Tracer* tracer_ = nullptr;
  Problems problems_;
  Translation result_;
  std::map<const onnx::StoredTensor*, Term> initializer_terms_;
  std::set<const onnx::Function*> surveyed_;
};

}  // namespace

Translation translate(const onnx::Model& model, const Pins& pins, const Budget& budget) {
  return Importer(model, pins, budget).run();
}

void trace(const onnx::Model& model, const Pins& pins, const Tracer& tracer) {
  Importer(model, pins, {}).trace(tracer);
}

}  // namespace sinter::tool
