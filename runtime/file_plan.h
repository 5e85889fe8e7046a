// Reads one method's plan straight from the file.
#pragma once

#include "runtime/plan.h"
#include "runtime/program.h"

namespace wick {

class FilePlan final : public Plan {
 public:
  // `method` must be below the program's count, and the program must outlive the plan.
  Status open(const Program& program, Index method, Diagnostic& error);

  Status value(Index index, ValueSpec& spec, Diagnostic& error) const override;
  Instruction instruction(Index index) const override;
  OperatorName operator_name(Index index) const override;
  Status delegate(Index index, DelegateSpec& spec, Diagnostic& error) const override;

 private:
  Status read_tensor(const schema::Tensor& tensor, TensorSpec& spec, Diagnostic& error) const;
  Status find_stored(const schema::Tensor& tensor, ConstBytes& bytes, Diagnostic& error) const;
  Status find_external(const TensorSpec& spec, ConstBytes& bytes, Diagnostic& error) const;

  const Program* program_ = nullptr;
  const schema::Method* method_ = nullptr;
  const flatbuffers::Vector<flatbuffers::Offset<schema::Instruction>>* instructions_ = nullptr;
};

}  // namespace wick
