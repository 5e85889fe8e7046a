// Runs a .pte program from the command line; see docs/runner.md.
#include "tools/runner/runner.h"

int main(int argc, char** argv) { return wick::tools::run_command({argv + 1, argv + argc}); }
