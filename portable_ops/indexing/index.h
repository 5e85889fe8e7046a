// What a list of indices selects, as in x[indices], for operators that read or write it in their own way.
#pragma once

#include "portable_ops/indexing/selection.h"
#include "runtime/value.h"

namespace wick::ops {

// Takes the scratch that prepare_list asks for.
Status select_by_list(Context& ctx, const Tensor& tensor, OptionalTensorList indices, Selection& selection);
void prepare_list(Needs& needs, const Tensor& tensor, OptionalTensorList indices);

}  // namespace wick::ops
