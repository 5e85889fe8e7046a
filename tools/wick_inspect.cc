// Says what is in a .pte program and what it takes to run; see docs/inspect.md.
#include "tools/inspect/command.h"

int main(int argc, char** argv) { return wick::inspect::run_command({argv + 1, argv + argc}); }
