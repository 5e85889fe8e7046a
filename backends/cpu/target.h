// Wick's own kernels as a target. It takes every node.
#pragma once

#include <unordered_set>

#include "backends/cpu/narrow.h"
#include "backends/cpu/winograd.h"

namespace wick::cpu {

class CpuTarget final : public optimizer::Target {
 public:
  struct Options {
    bool has_other_methods = false;  // Which may read the same weights.
    bool uses_pixels = true;
    bool uses_winograd = true;
    bool makes_chains = true;
    bool goes_depth_first = true;
    bool takes_dequantized = true;
    Precision precision = Precision::kFloat32;
  };

  CpuTarget(Graph& graph, Options options);

  optimizer::Quote quote(const Node& node) override;
  Node* take(Node* node) override;
  void finish() override;

 private:
  bool may_pack(const Node& node) const;

  Graph& graph_;
  Options options_;
  NarrowLowering narrow_;
  WinogradTiles tiles_;
  const Node* in_planes_ = nullptr;
  bool has_pixels_ = false;
  std::unordered_set<const Node*> near_state_;  // What reads state or feeds its update, however indirectly.
};

}  // namespace wick::cpu
