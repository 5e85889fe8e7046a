// Checks on the board that the processor's own loops give the plain ones' codes, in at most half their instructions.
#include <algorithm>

#include "examples/firmware/board/board.h"
#include "test/firmware/int8_layers.h"

namespace wick::test {
namespace {

static_assert(int8::kHasDsp);

constinit RandomLayer layer{};
int8_t results[2][RandomLayer::kMaxCodes];

// The instructions of the plain loop and of the fastest one.
struct Race {
  uint64_t instructions[2];
  bool agrees;
};

Race race(const LayerShape& shape, uint32_t seed) {
  layer.fill(shape, seed);
  Race outcome{};
  for (int i = 0; i < 2; ++i) {
    board_lap();
    layer.run(i == 0 ? Loops::kPlain : Loops::kFastest, layer.x, results[i]);
    outcome.instructions[i] = board_lap();
  }
  outcome.agrees = std::equal(results[0], results[0] + layer.output_count(), results[1]) &&
                   layer.gives_over_its_input(Loops::kFastest, results[0]);
  return outcome;
}

bool agrees_on_random_layers() {
  bool all = true;
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    for (int kind = 0; kind < kLayerKinds; ++kind)
      all &= race(random_shape(static_cast<LayerKind>(kind), seed), seed).agrees;
  }
  board_print(all ? "ok     " : "FAILED ");
  board_print("the same codes on random layers\n");
  return all;
}

bool is_twice_as_fast(const char* name, const LayerShape& shape) {
  const Race outcome = race(shape, 0);
  const bool good =
      outcome.agrees && outcome.instructions[1] > 0 && 2 * outcome.instructions[1] <= outcome.instructions[0];
  board_print(good ? "ok     " : "FAILED ");
  board_print(name);
  board_print(": plain ");
  board_print_number(outcome.instructions[0]);
  board_print(", fastest ");
  board_print_number(outcome.instructions[1]);
  board_print(" instructions\n");
  return good;
}

// An image of 24 by 12 pixels.
int8::Window image(Index channels, Index kernel = 1, Index stride = 1) {
  return {make_axis(24, kernel, stride, (kernel - 1) / 2), make_axis(12, kernel, stride, (kernel - 1) / 2), channels};
}

bool check_all() {
  using enum LayerKind;
  bool all = agrees_on_random_layers();
  all &= is_twice_as_fast("convolution 5x5, 1 to 32 channels", {kConvolution, image(1, 5), 32});
  all &= is_twice_as_fast("convolution 3x3, 32 to 32 channels", {kConvolution, image(32, 3), 32});
  all &= is_twice_as_fast("convolution 1x1, 32 to 32 channels", {kConvolution, image(32), 32});
  all &= is_twice_as_fast("depthwise 3x3, 32 channels", {kDepthwise, image(32, 3)});
  all &= is_twice_as_fast("linear, 288 to 64", {kLinear, image(1), 64});
  all &= is_twice_as_fast("add, 32 channels", {kAdd, image(32)});
  all &= is_twice_as_fast("average pool 2x2, 32 channels", {kAveragePool, image(32, 2, 2)});
  all &= is_twice_as_fast("global average, 32 channels", {kAveragePool, {make_axis(24, 24), make_axis(12, 12), 32}});
  all &= is_twice_as_fast("max pool 2x2, 32 channels", {kMaxPool, image(32, 2, 2)});
  return all;
}

}  // namespace
}  // namespace wick::test

int main() { return wick::test::check_all() ? 0 : 1; }
