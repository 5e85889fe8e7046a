// The backend for payloads that were delegated to XNNPACK.
#pragma once

#include <map>
#include <memory>

#include "backends/xnnpack/graph.h"
#include "backends/xnnpack/region.h"
#include "runtime/backend.h"
#include "runtime/host/thread_pool.h"

namespace wick::xnnpack {

class PackedWeights;
struct Workspace;

class XnnpackBackend final : public Backend {
 public:
  // The pool must outlive the delegates. A call whose shapes need more working memory than the limit is refused.
  explicit XnnpackBackend(const HostThreadPool& pool, uint64_t memory_limit = UINT64_MAX);
  XnnpackBackend(const XnnpackBackend&) = delete;
  XnnpackBackend& operator=(const XnnpackBackend&) = delete;
  ~XnnpackBackend();

  std::string_view id() const override;
  Status count_inputs(const DelegateSpec& spec, Index& count, Diagnostic& error) const override;
  Status load(const DelegateSpec& spec, const void* method, Delegate*& delegate, Diagnostic& error) override;
  // Likewise, for a graph that has passed validate().
  Status load(Graph graph, const void* method, Delegate*& delegate, Diagnostic& error);

 private:
  Status find_workspace(const void* method, std::shared_ptr<Workspace>& workspace, Diagnostic& error);

  const HostThreadPool& pool_;
  uint64_t memory_limit_;
  std::unique_ptr<PackedWeights> weights_;
  std::map<const void*, std::weak_ptr<Workspace>> workspaces_;
};

// Runs the graphs that the optimizer builds. Its payload is a Graph object, so a file must never be able to name it.
class RegionBackend final : public Backend {
 public:
  explicit RegionBackend(XnnpackBackend& backend) : backend_(backend) {}

  std::string_view id() const override { return kRegionBackendId; }
  Status count_inputs(const DelegateSpec& spec, Index& count, Diagnostic& error) const override;
  // Leaves the graph only its inputs, so that its filters leave memory as they are packed.
  Status load(const DelegateSpec& spec, const void* method, Delegate*& delegate, Diagnostic& error) override;

 private:
  XnnpackBackend& backend_;
};

}  // namespace wick::xnnpack
