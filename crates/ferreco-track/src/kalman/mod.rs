//! The Kalman filter, and the fit that gives each track of either selection its parameters.
//!
//! The filter holds a state x, which is a point of a helix, and its covariance P. For each measurement m, whose
//! variance is V, it does the following.
//!
//! | Step | Formula | File in `rules/` |
//! |---|---|---|
//! | predict, with the Jacobian F and the process noise Q | x ← f(x), P ← F P Fᵀ + Q | `propagation.rs` |
//! | project on the sensor, with H | r = m − h(x), S = H P Hᵀ + V | `projection.rs` |
//! | update, with the gain K = P Hᵀ S⁻¹ | x ← x + K r, P ← P − K S Kᵀ, χ² = r²/S | `filter.rs` |
//! | pass through the sensor | multiple scattering and the mean energy loss | `material.rs` |
//! | gather the passive material on the way to the next sensor | the sums that Q needs | `scatterers.rs` |
//!
//! A sensor's two coordinates have independent errors, so the filter takes one after the other and inverts no matrix.
//! It also gives each measurement its *evidence*: the natural log of the odds that it belongs to the track, rather
//! than lying there by chance.
//!
//! Track following runs the filter either way. The final fit runs it from the outermost measurement inwards and on to the
//! beam (`parameters.rs`), so the state there knows every measurement, and no smoother is needed. Displaced tracks
//! and poor fits get further passes (`linearised.rs`). Nothing here makes a choice, so there are no ties.
//!
//! The published description is R. Frühwirth, *Application of Kalman filtering to track and vertex fitting*, Nucl.
//! Instrum. Meth. A 262 (1987) 444. That of the scattering is V. L. Highland, *Some practical remarks on multiple
//! scattering*, Nucl. Instrum. Meth. 129 (1975) 497. Upstream has no such fit, and so no names for it.

pub mod cpu;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod rules;
