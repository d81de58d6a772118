#pragma once

// Sinter compiles a neural network into the application that uses it. This header needs xsimd only.
// Others bring more: io/safetensors.hpp, io/eigen.hpp, runtime/check.hpp and runtime/profile.hpp.

// GCC checks a template's lambdas for shadowing when it instantiates them, against the user's `x` and `b`.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

#include <sinter/core/attributes.hpp>
#include <sinter/nn/nn.hpp>
#include <sinter/runtime/dispatch.hpp>
#include <sinter/runtime/program.hpp>

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
