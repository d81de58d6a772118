#include <sinter/opencl.hpp>

#include "report.hpp"

int main(int argc, char** argv) { return bench::report(sinter::OpenCl{}, argc, argv); }
