use std::time::{Duration, Instant};

/// Adds up the time spent in each stage. The default clock is stopped and costs nothing.
#[derive(Debug, Default)]
pub struct StageClock {
    last_lap: Option<Instant>,
    stages: Vec<(&'static str, Duration)>,
}

impl StageClock {
    /// A clock that runs from now.
    pub fn started() -> Self {
        Self { last_lap: Some(Instant::now()), stages: Vec::new() }
    }

    /// Whether laps are counted.
    pub fn is_running(&self) -> bool {
        self.last_lap.is_some()
    }

    /// Charges the time since the previous lap to `stage`.
    #[inline]
    pub fn lap(&mut self, stage: &'static str) {
        let Some(last_lap) = &mut self.last_lap else { return };
        let now = Instant::now();
        let spent = now - std::mem::replace(last_lap, now);
        self.charge(stage, spent);
    }

    /// Adds to the total of `stage`.
    pub fn charge(&mut self, stage: &'static str, spent: Duration) {
        match self.stages.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += spent,
            None => self.stages.push((stage, spent)),
        }
    }

    /// The total of each stage, in the order of their first laps.
    pub fn stages(&self) -> &[(&'static str, Duration)] {
        &self.stages
    }
}
