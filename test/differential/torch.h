// PyTorch's functions, decomposed as the exporter does. Where it has several spellings, each call picks one.
#pragma once

#include <vector>

#include "test/differential/builder.h"

namespace wick::differential {

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator+(Term a, double b);
Term operator*(Term a, double b);
Term operator/(Term a, double b);
Term operator-(double a, Term b);

// A rank-0 tensor with the dtype of `like`.
Term number(Term like, double value);
// An operator that takes one tensor, by its name without ".out".
Term apply(const char* name, Term x);
Term pow(Term x, double exponent);
Term clamp(Term x, const Argument& least, const Argument& most);
Term cast(Term x, wick_dtype dtype);
Term where(Term condition, Term a, Term b);
Term masked_fill(Term x, Term mask, double value);
Term arange(Builder& builder, const Size& start, const Size& end, wick_dtype dtype = WICK_INT64);

Term view(Term x, const Sizes& sizes);
// Makes one dimension of those from `first` to `last`.
Term flatten(Term x, int first, int last);
Term unsqueeze(Term x, int dim);
Term expand(Term x, const Sizes& sizes);
Term permute(Term x, const Sizes& order);
Term transpose(Term x, int a, int b);
Term slice(Term x, int dim, const Argument& start, const Argument& end, int step = 1);
Term select(Term x, int dim, int index);
std::vector<Term> split(Term x, const Sizes& lengths, int dim);
Term cat(const std::vector<Term>& parts, int dim);
Term pad(Term x, const Sizes& amounts, double value = 0);
// The indices of `x[:, :, a, b]`, with `skipped` colons.
Argument indices(int skipped, const std::vector<Term>& tensors);

Term sum(Term x, const Sizes& dims, bool keep = true);
Term mean(Term x, const Sizes& dims, bool keep = true);
Term softmax(Term x, int dim);
Term safe_softmax(Term x, int dim);
Term matmul(Term a, Term b);
Term linear(Term x, Term weight, std::optional<Term> bias);

Argument or_none(std::optional<Term> term);

}  // namespace wick::differential
