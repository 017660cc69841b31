//! A built-in detector and its fast simulation.
