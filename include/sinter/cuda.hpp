#pragma once

// Sinter with the CUDA policy. It builds with no toolkit, and opens the driver and NVRTC at run time.

#include <sinter/backend/cuda/cuda.hpp>
#include <sinter/device.hpp>
