// Prints the name of each portable operator, or with --table the manual's table of them.
#include <cstdio>
#include <string>

#include "test/conformance/operator_table.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "--table") {
    std::fputs(wick::conformance::operator_table().c_str(), stdout);
    return 0;
  }
  for (const wick::Operator* op : wick::portable_operators()) std::puts(std::string(op->name).c_str());
}
