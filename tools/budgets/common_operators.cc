// The least program that links every common operator, so that its size is theirs.
#include <cstdio>

#include "runtime/registry.h"

int main() { std::printf("%zu operators\n", wick::linked_operators().size()); }
