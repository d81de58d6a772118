#include <sinter/cuda.hpp>

#include "report.hpp"

int main(int argc, char** argv) { return bench::report(sinter::Cuda{}, argc, argv); }
