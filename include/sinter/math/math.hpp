#pragma once

// Sinter's one wrapper over xsimd. No file outside this folder names xsimd or an intrinsic.

#include <sinter/math/activations.hpp>
#include <sinter/math/basic.hpp>
#include <sinter/math/elementary.hpp>
#include <sinter/math/isa.hpp>
#include <sinter/math/memory.hpp>
#include <sinter/math/pack.hpp>
#include <sinter/math/scalar.hpp>
#include <sinter/math/shuffle.hpp>
#include <sinter/math/symbolic.hpp>
