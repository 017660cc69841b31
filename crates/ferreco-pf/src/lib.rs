//! Particle-flow clustering of calorimeter hits.
