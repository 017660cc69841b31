//! The order of the stages, on every device.
//!
//! `position` is not listed, because `share`, `merge` and `measure` each use it. `merge` begins with `link` where
//! the configuration asks for that.

use crate::config::Config;

/// A device's way to run each stage. The associated types are what a stage hands to the later ones.
pub trait Driver {
    type Hits;
    type TopoClusters;
    type Clusters;
    type Measured;
    type Error;

    fn select(&mut self) -> Result<Self::Hits, Self::Error>;
    fn seed(&mut self, hits: &Self::Hits) -> Result<Self::TopoClusters, Self::Error>;
    fn share(&mut self, hits: &Self::Hits, topos: &Self::TopoClusters) -> Result<Self::Clusters, Self::Error>;
    fn merge(&mut self, hits: &Self::Hits, clusters: &mut Self::Clusters) -> Result<(), Self::Error>;
    fn measure(&mut self, hits: &Self::Hits, clusters: &Self::Clusters) -> Result<Self::Measured, Self::Error>;
    /// Charges the time since the previous lap to a stage.
    fn lap(&mut self, stage: &'static str) -> Result<(), Self::Error>;
}

#[inline(always)]
pub fn run<D: Driver>(driver: &mut D, config: &Config) -> Result<D::Measured, D::Error> {
    let hits = driver.select()?;
    driver.lap("select")?;
    let topos = driver.seed(&hits)?;
    driver.lap("seeds and topo-clusters")?;
    let mut clusters = driver.share(&hits, &topos)?;
    driver.lap("share")?;
    if config.merge_depths {
        driver.merge(&hits, &mut clusters)?;
        driver.lap("merge depths")?;
    }
    let measured = driver.measure(&hits, &clusters)?;
    driver.lap("measure")?;
    Ok(measured)
}
