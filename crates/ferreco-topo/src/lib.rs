//! Topological clustering of calorimeter cells, with cluster moments.
