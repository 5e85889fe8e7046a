"""Declares wick::require, which passes a tensor on and, in Wick, refuses the call unless the condition holds."""

import torch

library = torch.library.Library("wick", "FRAGMENT")
library.define("require(Tensor self, Tensor condition, str message) -> Tensor")
library.define("require.out(Tensor self, Tensor condition, str message, *, Tensor(a!) out) -> Tensor(a!)")
library.impl("require", lambda tensor, condition, message: tensor.clone(), "CompositeExplicitAutograd")

REQUIRE = torch.ops.wick.require.default
