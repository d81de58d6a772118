// The tool as a user runs it, where that needs no compiler.

#include <filesystem>

#include <sinter/io/assumed.hpp>
#include <sinter/io/safetensors.hpp>

#include "support.hpp"

namespace tool_test {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t count_entries(const Path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST_CASE("import writes a header and weights, and retraining changes only the weights") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "My Net", dense_layer().model());
  const Path out = scratch.path() / "a/b";
  REQUIRE(run_tool({"import", model, "-o", out}).status == 0);
  CHECK(count_entries(out) == 2);
  CHECK_HAS(read_file(out / "my_net.hpp"), "namespace models::my_net {");
  const auto written = fs::last_write_time(out / "my_net.hpp") - std::chrono::hours(1);
  fs::last_write_time(out / "my_net.hpp", written);

  write_model(model, dense_layer({5, 6, 7, 8}).model());
  REQUIRE(run_tool({"import", model / "model.onnx", "-o", out}).status == 0);
  CHECK((fs::last_write_time(out / "my_net.hpp") == written));
  std::vector<float> values(4);
  sinter::safetensors(out / "my_net.safetensors")
      .find("fc.weight")
      ->read(values.data(), sinter::Element::f32);
  CHECK(values == std::vector<float>{5, 6, 7, 8});
}

TEST_CASE("a header shows a call that works, and says how to get its weights embedded") {
  const ScratchFolder scratch;
  const Graph graph{{port("x", {-1, 5, -1}), port("row", {-1})}, {}, {node("Add", {"x", "row"}, {"y"})}};
  const Path model = write_model(scratch.path() / "net", graph.model());
  REQUIRE(run_tool({"import", model, "-o", scratch.path()}).status == 0);
  const std::string header = read_file(scratch.path() / "net.hpp");
  CHECK_HAS(header, "session.run(sinter::shaped(x, {batch, 5, batch}), row, y);");
  CHECK_HAS(header, "weights() = delete;  // It needs --embed");
}

TEST_CASE("import and sinter_add_model give a file one name") {
  const ScratchFolder scratch;
  const Path script = scratch.path() / "name.cmake";
  write_files(scratch.path(), {{script.filename(),
                                "cmake_minimum_required(VERSION 3.25)\n"
                                "include(\"${MODULE}\")\n"
                                "sinter_model_name(\"${FILE}\" name)\n"
                                "message(${name})\n"}});
  const std::string module = "-DMODULE=" SINTER_TESTS_DIR "/../../cmake/SinterAddModel.cmake";
  for (const auto& [relative, name] :
       std::vector<std::pair<Path, std::string>>{{"Tag-Net.onnx", "tag_net"},
                                                 {"TagNet/model.onnx", "tag_net"},
                                                 {"_YOLOv8.n (2).onnx", "yolov8_n_2"},
                                                 {"3dPose.onnx", "model_3d_pose"},
                                                 {"\u6a21\u578b.onnx", "model"}}) {
    const Path file = scratch.path() / relative;
    write_files(file.parent_path(), {{file.filename(), dense_layer().model()}});
    CHECK_HAS(run_tool({"import", file, "-o", scratch.path()}).output, "models::" + name + "::Model");
    CHECK(run({"cmake", module, "-DFILE=" + file.string(), "-P", script}).output == name + "\n");
  }
}

TEST_CASE("import replaces its own header, and an edited one only with --force") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "net", dense_layer().model());
  const Path out = scratch.path() / "out";
  REQUIRE(run_tool({"import", model, "-o", out, "--weight", "scale"}).status == 0);
  std::string saved_on_windows = "\xEF\xBB\xBF";
  for (const char c : read_file(out / "net.hpp")) saved_on_windows += c == '\n' ? "\r\n" : std::string(1, c);
  write_files(out, {{"net.hpp", saved_on_windows}});
  REQUIRE(run_tool({"import", model, "-o", out}).status == 0);
  const std::string header = read_file(out / "net.hpp");
  const std::string weights = read_file(out / "net.safetensors");
  CHECK_HAS(header, "sn::Assumed");

  write_model(model, dense_layer({5, 6, 7, 8}).model());
  for (const std::string& edited :
       {"// Mine.\n" + header, header + "// Mine.\n", std::string("// Mine.\n")}) {
    write_files(out, {{"net.hpp", edited}});
    CHECK_HAS(run_tool({"import", model, "-o", out}).output, "has been edited");
    CHECK(read_file(out / "net.hpp") == edited);
    CHECK(read_file(out / "net.safetensors") == weights);
  }
  REQUIRE(run_tool({"import", model, "-o", out, "--force"}).status == 0);
  CHECK(read_file(out / "net.hpp") == header);
}

TEST_CASE("weights in which an assumed scalar has changed are refused") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "net", dense_layer({1, 2, 3, 4}, 0.75).model());
  REQUIRE(run_tool({"import", model, "-o", scratch.path()}).status == 0);
  const sinter::Weights weights = sinter::safetensors(scratch.path() / "net.safetensors");
  const sinter::Assumed before[] = {{"scale", 0.5}};
  const sinter::Assumed now[] = {{"scale", 0.75}, {"absent", 1}};
  CHECK_THROWS_WITH(sinter::check_assumed(before, weights),
                    doctest::Contains("\"scale\" is 0.75, but the model has the constant 0.5"));
  CHECK_NOTHROW(sinter::check_assumed(now, weights));
}

TEST_CASE("a failed import leaves nothing, and changes nothing") {
  const ScratchFolder scratch;
  const std::string bad = Graph{{port("x", {2})}, {}, {node("Det", {"x"}, {"y"})}}.model();
  const Path model = write_model(scratch.path() / "net", bad);
  const Path out = scratch.path() / "out";
  const Ran ran = run_tool({"import", model, "-o", out});
  CHECK(ran.status == 1);
  CHECK_HAS(ran.output, "unsupported op Det");
  CHECK_FALSE(fs::exists(out));
  CHECK(read_file(model / "model.onnx") == bad);

  write_model(model, dense_layer().model());
  fs::create_directories(out / "net.hpp");
  CHECK_HAS(run_tool({"import", model, "-o", out}).output, "Is a directory");
  CHECK(count_entries(out) == 1);
  CHECK_HAS(run_tool({"import", model, "-o", model / "model.onnx"}).output, "cannot create the folder");
  CHECK_HAS(run_tool({"import", model, "-o", out, "--name", "../escape"}).output,
            "cannot name a C++ namespace");
}

TEST_CASE("import never overwrites the model or its data") {
  const ScratchFolder scratch;
  const std::string data = bytes_of<float>({1, 2});
  const Path model =
      write_model(scratch.path() / "net", Graph{{}, {external("y", {2}, "net.safetensors")}}.model());
  write_files(model, {{"net.safetensors", data}});
  CHECK_HAS(run_tool({"import", model, "-o", model}).output, "would overwrite the model");
  CHECK(read_file(model / "net.safetensors") == data);
}

TEST_CASE("every command names a bad file's cause") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "net", "<html>Not found</html>");
  for (const char* command : {"check", "bench", "explain"}) {
    const Ran ran = run_tool({command, model});
    CHECK(ran.status == 1);
    CHECK_HAS(ran.output, "web page");
    CHECK_HAS(run_tool({command, scratch.path() / "absent.onnx"}).output, "No such file");
    CHECK_HAS(run_tool({command, scratch.path()}).output, "no model.onnx");
  }
}

TEST_CASE("check refuses data sets that do not fit") {
  const ScratchFolder scratch;
  const Path model = write_model(scratch.path() / "net", dense_layer().model());
  const auto refused = [&](const Messages& inputs, const Messages& outputs) {
    fs::remove_all(model / "test_data_set_0");
    write_data_set(model, 0, inputs, outputs);
    const Ran ran = run_tool({"check", model});
    CHECK(ran.status == 1);
    return ran.output;
  };
  const std::string pair = floats("", {1, 2}, {1, 2});
  CHECK_HAS(refused({pair}, {}), "test_data_set_0/output_0.pb: missing");
  CHECK_HAS(refused({pair, pair}, {pair}), "input_1.pb: one too many");
  CHECK_HAS(refused({pair.substr(0, pair.size() - 1)}, {pair}), "cut short");
  CHECK_HAS(refused({floats("", {2}, {1, 2})}, {pair}),
            "test_data_set_0: input 'x' is float32[2], but the model takes float32[1,2]");
}

TEST_CASE("what is not supported says so") {
  const ScratchFolder scratch;
  const Path model =
      write_model(scratch.path(), Graph{{port("x", {-1, 2})}, {}, {node("Relu", {"x"}, {"y"})}}.model());
  const auto refused = [](const std::vector<std::string>& arguments) {
    const Ran ran = run_tool(arguments);
    CHECK(ran.status != 0);
    return ran.output;
  };
  CHECK_HAS(refused({"bench", model}), "--size batch=N");
  CHECK_HAS(refused({"bench", model, "--threads", "0"}), "--threads");
  CHECK_HAS(refused({"check", model, "--device", "npu"}), "{cpu,opencl,cuda}");
  CHECK_HAS(refused({"check", model, "--state", "x=y"}), "leaves the model no output");
  CHECK_HAS(run({"env", "CXX=no-such-compiler", SINTER_TOOL, "check", model, "--shape", "x=1x2"}).output,
            "Set CXX");
}

}  // namespace
}  // namespace tool_test
