#include "tuned_ops/elementwise/evaluate.h"

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"

namespace wick::tuned {
namespace {

void add_array(moves::PatchLoop& loop, const Tensor& tensor) {
  loop.add(tensor.data(), tensor.element_size(), tensor.sizes(), tensor.strides().data());
}

}  // namespace

void run_program(Context& ctx, const elementwise::Program& program, std::span<const Tensor* const> inputs,
                 const Tensor& out) {
  moves::PatchLoop loop(out.sizes());
  add_array(loop, out);
  for (const Tensor* input : inputs) add_array(loop, *input);
  elementwise::run(program, loop, ctx.workers);
}

Status evaluate(Context& ctx, const elementwise::Program& program, std::span<const Tensor* const> inputs, Tensor& out) {
  ops::Dims shape;
  for (const Tensor* input : inputs) WICK_TRY(ops::broadcast(ctx, shape, input->sizes()));
  // An output that is also an input must not change shape under it.
  for (const Tensor* input : inputs) {
    if (input == &out) WICK_TRY(ops::check_broadcasts_to(ctx, shape, input->sizes()));
  }
  WICK_TRY(out.resize(shape, ctx.error));
  run_program(ctx, program, inputs, out);
  return Status::kOk;
}

Status run_formula(Context& ctx, const Arguments& arguments, Formula formula, const Operator& portable) {
  Builder builder;
  Call call;
  const Tensor* inputs[Call::kMaxArguments];
  size_t count = 0;
  Tensor* out = nullptr;
  bool readable = true;
  for (Index i = 0; i < std::ssize(portable.parameters); ++i) {
    const Value& value = arguments[i];
    const Parameter::Type type = portable.parameters[i].type;
    if (type == Parameter::kOutTensor) out = &value.tensor();
    if (!value.is_tensor()) {
      call.values[i] = value;
      if (type == Parameter::kScalar && !value.is_none()) call.terms[i] = Term::number(builder, value.scalar());
    } else if (type == Parameter::kTensor || i == 0) {
      inputs[count++] = &value.tensor();
      call.terms[i] = Term::load(builder, static_cast<int>(count), value.tensor());
      readable = readable && call.terms[i];
    }
  }
  call.out = out->dtype();
  const Result result = readable ? write_formula(formula, call) : std::nullopt;
  elementwise::Program program;
  if (!result || !result->finish(program)) return portable.run(ctx, arguments);
  return evaluate(ctx, program, {inputs, count}, *out);
}

Status copy_into(Context& ctx, const Tensor& to, const Tensor& from) {
  WICK_TRY(ops::check_broadcasts_to(ctx, from.sizes(), to.sizes()));
  if (to.dtype() == from.dtype()) {
    moves::PatchLoop loop(to.sizes());
    add_array(loop, to);
    add_array(loop, from);
    moves::copy(loop, to.element_size(), ctx.workers);
    return Status::kOk;
  }
  Builder builder;
  const Result given = Term::load(builder, 1, from);
  const Result cast = given ? given->to(to.dtype()) : std::nullopt;
  elementwise::Program program;
  if (!cast || !cast->finish(program)) return ops::copy_into(ctx, to, from);
  const Tensor* const inputs[] = {&from};
  run_program(ctx, program, inputs, to);
  return Status::kOk;
}

Status assign(Context& ctx, Tensor& out, const Tensor& from) {
  WICK_TRY(out.resize(from.sizes(), ctx.error));
  return copy_into(ctx, out, from);
}

}  // namespace wick::tuned
