#pragma once

// Sinter with the OpenCL policy. It needs the OpenCL C++ headers and an ICD loader.

#include <sinter/backend/opencl/opencl.hpp>
#include <sinter/device.hpp>
