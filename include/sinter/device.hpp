#pragma once

// Sinter with a device: `load` with a policy, and buffers in its memory. <sinter/opencl.hpp> and
// <sinter/cuda.hpp> add a policy to this. It needs xsimd only.

#include <sinter/partition/only.hpp>
#include <sinter/runtime/offload/device_program.hpp>
#include <sinter/sinter.hpp>
