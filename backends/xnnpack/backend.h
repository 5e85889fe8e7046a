// The backend for payloads that were delegated to XNNPACK.
#pragma once

#include <map>
#include <memory>

#include "backends/xnnpack/graph.h"
#include "runtime/backend.h"
#include "runtime/host/thread_pool.h"

namespace wick::xnnpack {

class PackedWeights;
struct Workspace;

class XnnpackBackend final : public Backend {
 public:
  // The pool must outlive the delegates.
  explicit XnnpackBackend(const HostThreadPool& pool);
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
  std::unique_ptr<PackedWeights> weights_;
  std::map<const void*, std::weak_ptr<Workspace>> workspaces_;
};

}  // namespace wick::xnnpack
