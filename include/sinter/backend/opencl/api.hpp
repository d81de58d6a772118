#pragma once

// The Khronos bindings own our objects. Calls that can fail use the C API, so that they throw `Error` whether
// or not the application has turned the bindings' exceptions on.

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif
#include <CL/opencl.hpp>

#include <sinter/backend/gpu/code.hpp>

namespace sinter::opencl {

SINTER_COLD inline const char* explain(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "the device has no memory for one buffer of that size";
    case CL_OUT_OF_RESOURCES: return "the device is out of memory or other resources";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_BUILD_PROGRAM_FAILURE: return "the compiler refused them";
    case CL_INVALID_CONTEXT: return "the context is not valid, or an object belongs to another";
    case CL_INVALID_DEVICE: return "the device is not valid, or not one of the context's";
    case CL_INVALID_COMMAND_QUEUE: return "the queue is not valid";
    case CL_INVALID_MEM_OBJECT: return "a buffer is not a valid cl_mem";
    case CL_INVALID_WORK_GROUP_SIZE: return "the work-group is too large; lower Options::limits";
    case CL_INVALID_VALUE: return "an argument is out of range";
    default: return "the driver refused";
  }
}

[[noreturn]] SINTER_COLD inline void fail(cl_int status, const std::string& doing,
                                          const std::string& more = "") {
  throw Error(
      gpu::fill("sinter: OpenCL could not $0: $1 (error $2)$3", {doing, explain(status), status, more}));
}

inline void check(cl_int status, const char* doing) {
  if (status != CL_SUCCESS) fail(status, doing);
}

}  // namespace sinter::opencl
