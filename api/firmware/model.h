// A program with all its methods loaded into one arena, which starts with this object.
#pragma once

#include <optional>
#include <span>

#include "runtime/data_files.h"
#include "runtime/file_plan.h"
#include "runtime/method.h"
#include "wick/firmware.h"

namespace wick::firmware {

struct LoadedMethod {
  FilePlan plan;
  Method method;
  Bytes memory;
  int64_t* numbers;  // One for each output: where the caller finds it if it is a number or a string's length.
};

// The size of the arena on a target, which need not be this machine.
Status measure_arena(const Instance& instance, uint32_t pointer_bytes, uint64_t& arena_size, Diagnostic& error);

class Model {
 public:
  static constexpr size_t kMaxDataFiles = 4;

  // Before open(), and only if there are any: an image that never calls it has no reader for .ptd files.
  Status open_data(std::span<const wick_firmware_file> files, Diagnostic& error);
  Status open(const wick_firmware_file& program, Diagnostic& error);
  Status measure(uint32_t pointer_bytes, uint64_t& arena_size, Diagnostic& error) const {
    return measure_arena(*instance_, pointer_bytes, arena_size, error);
  }
  // This object must be at the start of an arena of that size.
  Status load(Diagnostic& error);

  const Program& program() const { return program_; }
  const Instance& instance() const { return *instance_; }
  // What all methods use in turn: scratch, and the activations that a file marks as transient.
  Bytes lent() const { return lent_; }
  LoadedMethod& method(Index index) { return methods_[index]; }
  // For the input that is being checked or copied. On the stack it would lie above every operator.
  View& input_view() { return input_view_; }

 private:
  Program program_;
  DataFile data_files_[kMaxDataFiles];
  std::optional<DataFiles> data_;
  std::optional<Instance> instance_;
  LoadedMethod* methods_ = nullptr;
  Bytes lent_;
  View input_view_;
};

}  // namespace wick::firmware
