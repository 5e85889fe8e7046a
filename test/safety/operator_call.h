// The fuzz target that calls any operator with arguments of the right kinds, each in memory of exactly its size.
//
// An input is the operator's name, a line break, and bytes that spell its arguments. Any bytes spell some.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wick::fuzz {

// Runs the portable operator and, if there is one, the tuned one. True if one of them accepted the arguments.
bool call_operator(std::string_view input);

std::string_view arguments_of(std::string_view input);

// Inputs that are as near as the spelling allows to the instructions of these programs; a few for each operator.
std::vector<std::string> operator_calls_in(const std::vector<std::string>& programs);

}  // namespace wick::fuzz
