#include <map>

#include <openvino/openvino.hpp>

#include "peer.hpp"

namespace peers {

namespace {

ov::Core& core() {
  static ov::Core only;
  return only;
}

ov::Shape shape_of(const Buffer& buffer) { return {buffer.shape.begin(), buffer.shape.end()}; }

}  // namespace

std::string engine_version() {
  const std::string build = ov::get_openvino_version().buildNumber;
  return build.substr(0, build.find('-'));
}

void start_engine() { core().get_versions("CPU"); }  // Loads the plug-in.

std::function<void()> load_engine(const std::string& file, const Buffers& inputs, const Buffers& outputs,
                                  int threads) {
  const std::shared_ptr<ov::Model> model = core().read_model(file);
  std::map<std::string, ov::PartialShape> shapes;
  for (const Buffer& input : inputs) shapes[input.name] = shape_of(input);
  model->reshape(shapes);

  // Left to itself, OpenVINO computes in bf16 where the processor can.
  ov::CompiledModel compiled = core().compile_model(
      model, "CPU", ov::hint::inference_precision(ov::element::f32), ov::inference_num_threads(threads),
      ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY));
  ov::InferRequest request = compiled.create_infer_request();
  for (const Buffers* side : {&inputs, &outputs})
    for (const Buffer& buffer : *side)
      request.set_tensor(buffer.name, ov::Tensor(ov::element::f32, shape_of(buffer), buffer.data));
  return [request]() mutable { request.infer(); };
}

}  // namespace peers
