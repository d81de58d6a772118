// The conformance suite passes a sound device, and catches each of several unsound ones.

#include <sinter/runtime/offload/conformance.hpp>

#include "offload/support.hpp"

namespace {

using namespace support;

TEST_CASE("the conformance suite") {
  const LazyDevice device;
  const sn::CheckReport sound = sn::conformance(device);
  CHECK_MESSAGE(sound.ok, sound.message);
  CHECK_FALSE(mentions(sound.message, " 0/"));
  CHECK(device.log->complaints == "");

  for (const auto& [flaw, finding] : {std::pair{Flaw::copies_at_once, "memory: "},
                                      {Flaw::ignores_offsets, "maps and rows: "},
                                      {Flaw::hides_faults, "an index out of range went unreported"}}) {
    device.log->flaw = flaw;
    const sn::CheckReport report = sn::conformance(device);
    CHECK_FALSE(report.ok);
    CHECK_MESSAGE(mentions(report.message, finding), report.message);
  }
}

}  // namespace
