#pragma once

// An executor on OpenMP's threads.

#ifndef _OPENMP
#error "sinter: <sinter/runtime/openmp.hpp> needs OpenMP: compile and link with -fopenmp"
#endif

#include <omp.h>

#include <sinter/runtime/executor.hpp>

namespace sinter {

struct OpenMp {
  static constexpr double handover_microseconds = 1.5;

  int threads = omp_get_max_threads();

  int workers() const { return threads; }

  static void run(int count, Job job) {
#pragma omp parallel num_threads(count)
    job(omp_get_thread_num());
  }
};

}  // namespace sinter
