// The names of a method's inputs and outputs, from their nesting. Only hosts link this.
#pragma once

#include <string>
#include <vector>

#include "schema/nesting.h"

namespace wick::schema {

// A name is the path to a value, such as "state.0.keys". Where no key leads to the value, it is its position among the
// inputs or the outputs, such as "2". No two in a list are equal.
struct Names {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool lacks_strings = false;  // The stock exporter writes None in place of a string input.
};

// Gives as many names as are asked for, whatever the texts hold.
Names names_of(NestingTexts nesting, size_t input_count, size_t output_count);

}  // namespace wick::schema
