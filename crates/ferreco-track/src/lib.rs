//! Line Segment Tracking in a tracker of stacked modules.
