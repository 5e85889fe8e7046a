// The passes that every kind of model needs.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Drops copies that change nothing, joins permutations, and turns copies that only reshape into views. A dynamic
// squeeze, unsqueeze or permutation keeps its operator until make_views.
void simplify(Graph& graph);

// Reads a grid of rows and columns in two steps, of which the second copies whole rows. Bicubic upsampling is exported
// as 16 such grids, which share their first steps.
void split_indices(Graph& graph);

// Gives gather and scatter their index from before it was expanded, so that they work on whole rows.
void fuse_expanded_indices(Graph& graph);

// Computes what depends on no input, unless keeping the result would take much more memory than making it does.
void fold_constants(Graph& graph);

// Computes only once what the graph asks for twice.
void share_results(Graph& graph);

// Updates a cache in its own memory, where the graph writes a changed copy and then copies that back.
void update_in_place(Graph& graph);

// Lays a copy in the memory of its source wherever that holds the same bytes in the same order.
void make_views(Graph& graph);

}  // namespace wick::optimizer
